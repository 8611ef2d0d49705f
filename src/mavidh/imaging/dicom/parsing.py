"""From a file's bytes to a data set with pixels and a known encoding."""

import io
import re
import zlib

import pydicom
from pydicom import Dataset, uid
from pydicom.filereader import read_dataset, read_preamble

from mavidh.errors import Refusal
from mavidh.imaging.limits import MAX_FILE_BYTES, check_file_size
from mavidh.imaging.memory import claim_for_unpacking

PIXEL_KEYWORDS = ("PixelData", "FloatPixelData", "DoubleFloatPixelData")
HEADER_BYTES = 2048
# The tag and length of TransferSyntaxUID and of SpecificCharacterSet (explicit VR, then implicit).
EAGER_ELEMENTS = re.compile(
    rb"\x02\0\x10\0UI(..)|\x08\0\x05\0CS(..)|\x08\0\x05\0(..)\0\0",
    re.DOTALL,
)


def parse_dicom(content: bytes) -> Dataset:
    _check_eager_elements(content)
    if uid.DeflatedExplicitVRLittleEndian.encode() in content[:HEADER_BYTES]:
        claim_for_unpacking()
        _check_inflated(content)
    dataset = pydicom.dcmread(io.BytesIO(content), force=True)
    if not any(keyword in dataset for keyword in PIXEL_KEYWORDS):
        raise Refusal("the DICOM file has no pixel data: it is not an image, or it is cut short")
    for keyword in ("SOPClassUID", "Modality", "BodyPartExamined", "ViewPosition"):
        if keyword in dataset:
            _check_text(dataset.get_item(keyword).value or b"")
    if not dataset.file_meta.get("TransferSyntaxUID"):
        implicit, little_endian = dataset.original_encoding
        explicit = uid.ExplicitVRLittleEndian if little_endian else uid.ExplicitVRBigEndian
        dataset.file_meta.TransferSyntaxUID = uid.ImplicitVRLittleEndian if implicit else explicit
    return dataset


def _check_eager_elements(content: bytes) -> None:
    """Check the two values that pydicom interprets while it is still reading."""
    for match in EAGER_ELEMENTS.finditer(content, endpos=HEADER_BYTES):
        length = int.from_bytes(match[1] or match[2] or match[3], "little")
        _check_text(content[match.end() : match.end() + length])


def _check_text(value: bytes) -> None:
    """pydicom quotes bad values in warnings, and one of damaged length runs on into the patient's name."""
    if b"\0" in value.rstrip(b"\0 "):
        raise Refusal("the DICOM file's header is damaged")


def _check_inflated(content: bytes) -> None:
    """pydicom inflates without a limit."""
    stream = io.BytesIO(content)
    read_preamble(stream, force=True)
    read_dataset(stream, False, True, stop_when=lambda tag, vr, length: tag.group != 2)
    inflated = zlib.decompressobj(-zlib.MAX_WBITS).decompress(stream.read(), MAX_FILE_BYTES + 1)
    check_file_size(len(inflated))
    _check_eager_elements(inflated)
