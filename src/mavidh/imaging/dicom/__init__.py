"""DICOM radiographs as a viewer shows them."""

from mavidh.imaging.dicom.display import to_display_values
from mavidh.imaging.dicom.frames import decode_frame, decoder_bytes
from mavidh.imaging.dicom.orientation import turn_upright
from mavidh.imaging.dicom.parsing import PIXEL_KEYWORDS, parse_dicom
from mavidh.imaging.dicom.tags import check_frontal_chest
from mavidh.imaging.limits import check_shape, check_single_frame
from mavidh.imaging.memory import claim_for_picture
from mavidh.imaging.picture import Picture, reduced


def decode_dicom(content: bytes) -> Picture:
    """Give grey values with bone highest, or RGB values; and what puts them upright."""
    dataset = parse_dicom(content)
    check_frontal_chest(dataset)
    check_single_frame(int(dataset.get("NumberOfFrames") or 1))
    shape = dataset.Rows, dataset.Columns
    check_shape(*shape)
    turn = turn_upright(dataset)
    claim_for_picture(*shape, decoder_bytes=len(content) + decoder_bytes(dataset), work_bytes=12)
    stored = reduced(decode_frame(dataset))
    for keyword in PIXEL_KEYWORDS:  # a copy of the file's pixels, which nothing needs from here on
        dataset.pop(keyword, None)
    return Picture(to_display_values(stored, dataset), shape, turn)
