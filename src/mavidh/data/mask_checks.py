"""Whether each reference mask can be read, and fits its film."""

import hashlib

import numpy as np
import pandas as pd

from mavidh.data.mask_files import mask_bytes, read_mask_and_shapes
from mavidh.data.survey import Inspection, Survey, decode_all
from mavidh.errors import MavidhError

#: Masks are often kept at another resolution than their films, so proportions are compared, not sizes.
ASPECT_TOLERANCE = 0.03

_SIZE = 64
_LEAST_COVER = 0.02


def inspect_masks(films: pd.DataFrame, survey: Survey) -> pd.DataFrame:
    """For each row, its `fault` ("" when there is none) and a `digest` of the film and its masks."""
    pairs = list(zip(films["masks"], survey.inspect(films["file"]), strict=True))
    rows = decode_all(lambda pair: _inspect(*pair), pairs, "Checking masks")
    return pd.DataFrame(rows, columns=["fault", "digest"], index=films.index, dtype=str)


def _inspect(masks: str, film: Inspection) -> tuple[str, str]:
    try:
        lungs, shapes = read_mask_and_shapes(masks, size=_SIZE)
    except MavidhError as error:
        return str(error), ""
    digests = [film.digest, *(hashlib.sha256(part).hexdigest() for part in mask_bytes(masks))]
    return _fault(lungs, shapes, film), hashlib.sha256("".join(digests).encode()).hexdigest()


def _fault(lungs: np.ndarray, shapes: list[tuple[int, int]], film: Inspection) -> str:
    film_height, film_width = film.shape
    for height, width in shapes:
        if not film.refusal and abs(width * film_height / (height * film_width) - 1) > ASPECT_TOLERANCE:
            return f"the mask ({width} x {height}) does not fit the image ({film_width} x {film_height})"
    if lungs.mean() < _LEAST_COVER:
        return "the mask is empty, or nearly so"
    if np.concatenate([lungs[0], lungs[-1], lungs[:, 0], lungs[:, -1]]).mean() > 0.5:
        return "the mask covers the image's border; lungs must be bright on a black background"
    return ""
