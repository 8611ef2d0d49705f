"""The pixels that a DICOM file says are no part of the radiograph: padding, and what a shutter hides."""

import cv2
import numpy as np
from pydicom import Dataset

from mavidh.imaging.dicom.numbers import read_number, read_numbers
from mavidh.imaging.limits import reduction

# Padding counts as such only when it lies this share of the picture's range away from all other values.
PADDING_GAP = 0.1
_LEAST_SHOWN = 0.05  # of the picture; a tag that hides more is wrong, or was written for another picture


def find_surround(stored: np.ndarray, dataset: Dataset) -> np.ndarray | None:
    """True for each such pixel; None if there is none."""
    hidden = [each for each in (_padding(stored, dataset), _shutter(stored, dataset)) if each is not None]
    surround = np.any(hidden, axis=0) if hidden else None
    return surround if surround is not None and 0 < surround.mean() < 1 - _LEAST_SHOWN else None


def _padding(stored: np.ndarray, dataset: Dataset) -> np.ndarray | None:
    ends = [dataset.get(keyword) for keyword in ("PixelPaddingValue", "PixelPaddingRangeLimit")]
    if stored.ndim > 2 or not isinstance(ends[0], int):
        return None
    # Signed files often hold these tags as unsigned words.
    values = np.array([each for each in ends if isinstance(each, int)]).astype(stored.dtype)
    first, last = int(values.min()), int(values.max())
    padding = (stored >= first) & (stored <= last)
    if padding.all():
        return None
    low, high = int(stored[~padding].min()), int(stored[~padding].max())
    if max(low - last, first - high) > PADDING_GAP * (high - low):
        return padding
    # The film's own blackest or whitest parts may share these values, so only whole rows and columns count.
    return np.logical_or(padding.all(0, keepdims=True), padding.all(1, keepdims=True))


def _shutter(stored: np.ndarray, dataset: Dataset) -> np.ndarray | None:
    """The tags count rows and columns from 1, and name the last that are shown."""
    if not (shapes := str(dataset.get("ShutterShape") or "")):
        return None
    step = reduction(dataset.Rows, dataset.Columns)
    first = step // 2 + 1  # of those that a reduced picture keeps
    rows, columns = np.ogrid[first : dataset.Rows + 1 : step, first : dataset.Columns + 1 : step]
    hidden = np.zeros(stored.shape[:2], bool)
    if "RECTANGULAR" in shapes:
        hidden |= rows < read_number(dataset, "ShutterUpperHorizontalEdge", 1)
        hidden |= rows > read_number(dataset, "ShutterLowerHorizontalEdge", dataset.Rows)
        hidden |= columns < read_number(dataset, "ShutterLeftVerticalEdge", 1)
        hidden |= columns > read_number(dataset, "ShutterRightVerticalEdge", dataset.Columns)
    if "CIRCULAR" in shapes and len(centre := read_numbers(dataset, "CenterOfCircularShutter")) == 2:
        radius = read_number(dataset, "RadiusOfCircularShutter", np.inf)
        hidden |= (rows - centre[0]) ** 2 > radius**2 - (columns - centre[1]) ** 2
    corners = read_numbers(dataset, "VerticesOfThePolygonalShutter") if "POLYGONAL" in shapes else []
    if len(corners) >= 6 and len(corners) % 2 == 0:
        outline = (np.reshape(corners, (-1, 2))[:, ::-1].astype(np.int32) - 1) // step
        hidden |= cv2.fillPoly(np.zeros(hidden.shape, np.uint8), [outline], (1,)) == 0
    return hidden
