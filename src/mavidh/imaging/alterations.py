"""What happens to a film between the detector and a model, and should not change its answer."""

from collections.abc import Callable
from functools import partial

import cv2
import numpy as np

LETTERING = ("white_text", "black_text")


def _border(picture: np.ndarray) -> np.ndarray:
    return np.pad(picture, len(picture) // 12, constant_values=255)


def _letterbox(picture: np.ndarray) -> np.ndarray:
    return np.pad(picture, [(0, 0), (len(picture) // 3,) * 2])


def _gamma(exponent: float, picture: np.ndarray) -> np.ndarray:
    return np.rint(255 * (picture / 255) ** exponent).astype(np.uint8)


def _clahe(limit: float, picture: np.ndarray) -> np.ndarray:
    return cv2.createCLAHE(limit, (8, 8)).apply(picture)


def _turn(degrees: float, picture: np.ndarray) -> np.ndarray:
    """In a frame that grows so that no lung is cut off."""
    padded = np.pad(picture, max(picture.shape) // 10)
    height, width = padded.shape
    return cv2.warpAffine(
        padded, cv2.getRotationMatrix2D((width / 2, height / 2), degrees, 1), (width, height)
    )


def _shrink(picture: np.ndarray) -> np.ndarray:
    factor = min(256 / max(picture.shape), 1)
    return cv2.resize(picture, None, fx=factor, fy=factor, interpolation=cv2.INTER_AREA)


def _jpeg(picture: np.ndarray) -> bytes:
    return cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, 50])[1].tobytes()


def _text(ink: int, picture: np.ndarray) -> np.ndarray:
    """A marker in one corner, and a line of text in another."""
    marked, (height, width) = picture.copy(), picture.shape
    stroke, font = max(height // 200, 1), cv2.FONT_HERSHEY_SIMPLEX
    cv2.putText(marked, "L", (width - width // 10, height // 10), font, height / 400, ink, stroke)
    cv2.putText(
        marked, "AP PORTABLE ICU", (width // 50, height - height // 40), font, height / 900, ink, stroke
    )
    return marked


#: Each takes a grey picture in 8 bits.
ALTERATIONS: dict[str, Callable[[np.ndarray], np.ndarray | bytes]] = {
    "border": _border,
    "letterbox": _letterbox,
    "brighter": partial(_gamma, 0.6),
    "darker": partial(_gamma, 1.6),
    "equalised": cv2.equalizeHist,
    "clahe": partial(_clahe, 2),
    "turned": partial(_turn, 10),
    "small": _shrink,
    "jpeg": _jpeg,
    "white_text": partial(_text, 255),
    "black_text": partial(_text, 0),
}


def alter_at_random(picture: np.ndarray, rng: np.random.Generator) -> np.ndarray | bytes:
    """Several alterations at once, each by its own amount, for a network to learn from."""
    if rng.random() < 0.4:
        picture = _clahe(rng.uniform(1, 3.5), picture)
    elif rng.random() < 0.4:
        picture = cv2.equalizeHist(picture)
    if rng.random() < 0.5:
        picture = _gamma(np.exp(rng.uniform(-0.6, 0.6)), picture)
    if rng.random() < 0.5:
        picture = _turn(rng.uniform(5, 13) * rng.choice([-1, 1]), picture)
    picture = _shrink(picture) if rng.random() < 0.2 else picture
    return _jpeg(picture) if rng.random() < 0.2 else picture
