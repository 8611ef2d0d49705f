"""Whether each reference mask can be read, and fits its film."""

import cv2
import numpy as np
import pandas as pd

from mavidh.data.checks.survey import Inspection, Survey, decode_all
from mavidh.data.mask_sets.files import lay_on_film, masks_digest, read_parts
from mavidh.errors import MavidhError
from mavidh.imaging.masks import Mask

#: Masks are often kept at another resolution than their films, so proportions are compared, not sizes.
ASPECT_TOLERANCE = 0.03

_LEAST_COVER = 0.02
_EDGE = np.ones((9, 9), np.uint8)  # on either side of a mask's outline: 2% of the film
_BETTER_FIT = 0.08  # of the grey range; of a thousand public masks, none gains 0.05 by lying the wrong way
_TRANSPOSED = "the mask's rows and columns are swapped, or it lies on its side"


def inspect_masks(films: pd.DataFrame, survey: Survey) -> pd.DataFrame:
    """For each row: its `fault` or "", a `digest` of the film and its masks, and an `opacity_digest`."""
    opacities = films.get("opacities", [""] * len(films))
    rows = list(zip(films["masks"], opacities, films["file"], survey.inspect(films["file"]), strict=True))
    found = decode_all(lambda row: _inspect(*row), rows, "Checking masks")
    return pd.DataFrame(found, columns=["fault", "digest", "opacity_digest"], index=films.index, dtype=str)


def _inspect(masks: str, opacities: str, file: str, inspection: Inspection) -> tuple[str, str, str]:
    drawn_on = file if inspection.film else None
    try:
        parts, opaque = read_parts(masks, drawn_on), read_parts(opacities or "[]", drawn_on)
        digest = masks_digest(inspection.digest, masks)
        opacity_digest = opacities and masks_digest("", opacities)
    except MavidhError as error:
        return str(error), "", ""
    return _fault(parts, opaque, inspection), digest, opacity_digest


def _fault(parts: list[np.ndarray], opaque: list[np.ndarray], inspection: Inspection) -> str:
    if (film := inspection.film) is None:  # which is reported already
        return ""
    film_height, film_width = film.shape
    for height, width in (part.shape for part in (*parts, *opaque)):
        if abs(width * film_height / (height * film_width) - 1) > ASPECT_TOLERANCE:
            return f"the mask ({width} x {height}) does not fit the image ({film_width} x {film_height})"
    lungs = lay_on_film(parts, film)
    if lungs.mean() < _LEAST_COVER:
        return "the mask is empty, or nearly so"
    if np.concatenate([lungs[0], lungs[-1], lungs[:, 0], lungs[:, -1]]).mean() > 0.5:
        return "the mask covers the image's border; lungs must be bright on a black background"
    if _valley(lungs.sum(1)) < 0.3 < _valley(lungs.sum(0)):
        return f"{_TRANSPOSED}: one lung is above the other"
    others = {
        _TRANSPOSED: lungs.T,
        "the mask is upside down": lungs[::-1],
        "the mask is turned by half": lungs[::-1, ::-1],
        "the mask is mirrored": lungs[:, ::-1],
    }
    pixels = cv2.equalizeHist(film.pixels)
    fits = {fault: _fit(pixels, other) for fault, other in others.items()}
    likeliest = max(fits, key=fits.__getitem__)
    # The sign of the mask's own fit is ignored, since a negative's lungs are bright.
    return likeliest if fits[likeliest] > abs(_fit(pixels, lungs)) + _BETTER_FIT else ""


def _valley(profile: np.ndarray) -> float:
    """The least of its middle, over the lower peak to either side. It is near 0 between two lungs."""
    filled = np.flatnonzero(profile)
    first, middle, last = np.array_split(profile[filled[0] : filled[-1] + 1], 3)
    return middle.min() / max(min(first.max(), last.max()), 1)


def _fit(pixels: np.ndarray, lungs: Mask) -> float:
    """How much darker the film is just inside the outline than just outside it."""
    inside = np.ascontiguousarray(lungs, np.uint8)
    ring, rim = cv2.dilate(inside, _EDGE) > inside, inside > cv2.erode(inside, _EDGE)
    return float(pixels[ring].mean() - pixels[rim].mean()) / 255
