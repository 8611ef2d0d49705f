"""Telling a file's format from its first bytes."""

import gzip
import io
from pathlib import Path

from mavidh.imaging.limits import MAX_FILE_BYTES, check_file_size
from mavidh.imaging.memory import claim_for_unpacking
from mavidh.imaging.raster import is_raster

#: With some that the reader does not take: a film in one of those must be refused, not passed over.
IMAGE_SUFFIXES = {
    *(
        ".png",
        ".jpg",
        ".jpeg",
        ".jfif",
        ".tif",
        ".tiff",
        ".bmp",
        ".webp",
        ".gif",
        ".jp2",
        ".j2k",
        ".pgm",
        ".ppm",
    ),
    *(".dcm", ".dicom", ".ima", ".nii", ".gz", ".heic", ".avif", ".jxl", ".mha", ".nrrd", ".img", ".npy"),
}
_HEAD_BYTES = 512
GZIP_SIGNATURE = b"\x1f\x8b"
# A DICOM file without its preamble opens with a tag of group 2 or 8.
_DICOM_FIRST_GROUPS = (b"\x02\x00", b"\x08\x00", b"\x00\x08")


def unpack(content: bytes) -> bytes:
    """What a gzipped file holds, and any other file as it is."""
    if content.startswith(GZIP_SIGNATURE):
        claim_for_unpacking()
        content = gzip.GzipFile(fileobj=io.BytesIO(content)).read(MAX_FILE_BYTES + 1)
        check_file_size(len(content))
    return content


def is_dicom(content: bytes) -> bool:
    return content[128:132] == b"DICM" or content.startswith(_DICOM_FIRST_GROUPS)


def is_nifti(content: bytes) -> bool:
    return content[344:348] == b"n+1\0" or content[4:8] == b"n+2\0"


def is_side_file(path: Path) -> bool:
    """Whether neither its name nor its content is an image's: an index, a report or a disc's viewer."""
    if path.name.upper() == "DICOMDIR":
        return True
    if (suffix := path.suffix.casefold()) in IMAGE_SUFFIXES or not path.is_file():
        return False
    try:
        with path.open("rb") as file:
            head = file.read(_HEAD_BYTES)
            if head.startswith(GZIP_SIGNATURE) or is_dicom(head) or is_nifti(head) or is_raster(file):
                return False
    except OSError:  # the reader will say why
        return False
    # Archives name films IM0001 or by a UID. Unless it is text, such a file is a film that is damaged.
    return suffix[1:2].isalpha() or (bool(head) and b"\0" not in head)
