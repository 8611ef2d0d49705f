"""DICOM radiographs as a viewer shows them."""

import numpy as np

from mavidh.imaging.dicom.display import to_display_values
from mavidh.imaging.dicom.frames import decode_frame
from mavidh.imaging.dicom.orientation import turn_upright
from mavidh.imaging.dicom.parsing import parse_dicom
from mavidh.imaging.dicom.tags import check_frontal_chest
from mavidh.imaging.film import Turn
from mavidh.imaging.limits import check_shape, check_single_frame


def decode_dicom(content: bytes) -> tuple[np.ndarray, Turn]:
    """Give grey values with bone highest, or RGB values; and what puts them upright."""
    dataset = parse_dicom(content)
    check_frontal_chest(dataset)
    check_single_frame(int(dataset.get("NumberOfFrames") or 1))
    check_shape(dataset.Rows, dataset.Columns)
    turn = turn_upright(dataset)
    return to_display_values(decode_frame(dataset), dataset), turn
