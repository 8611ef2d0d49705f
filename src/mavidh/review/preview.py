"""A film as the review sheet shows it: a small picture, and the outlines to lay over it."""

from base64 import b64encode
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from mavidh.errors import Refusal
from mavidh.imaging.reader import read_film
from mavidh.inference.answer import Answer
from mavidh.inference.explanation import in_proportion
from mavidh.inference.outlines import trace

Preview = dict[str, Any]

# The pictures are most of the sheet's size, so only those that ask for a look are large.
_SIDE, _SIDE_TO_REVIEW = 320, 448
_QUALITY = 60


def preview_of(answer: Answer, file: Path) -> Preview:
    """Plain values, with places in the picture's pixels. Empty for a file that cannot be read."""
    side = _SIDE if answer.lungs and not answer.flagged else _SIDE_TO_REVIEW
    try:
        film = answer.lungs.film if answer.lungs else read_film(file, size=side)
    except Refusal:
        return {}
    pixels = in_proportion(film, side)
    size = np.array(pixels.shape[::-1])
    encoded = cv2.imencode(".webp", pixels, [cv2.IMWRITE_WEBP_QUALITY, _QUALITY])[1]
    preview = {"picture": b64encode(encoded.tobytes()).decode(), "size": size.tolist()}
    if not (answer.lungs and answer.manifest):
        return preview
    outlines = trace(answer, answer.lungs, answer.manifest)
    return preview | {
        "lungs": _svg_path(outlines.lungs, size),
        "marked": _svg_path(outlines.marked, size),
        "labels": [[text, round(x * size[0]), round(y * size[1])] for text, x, y in outlines.labels],
    }


def _svg_path(lines: list[np.ndarray], size: np.ndarray) -> str:
    return "".join(f"M{' '.join(map(str, (line * size).round().astype(int).flat))}Z" for line in lines)
