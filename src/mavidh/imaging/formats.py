"""Telling a file's format from its first bytes, with no decoder imported."""

import gzip
import io

from mavidh.imaging.limits import MAX_FILE_BYTES, check_file_size

GZIP_SIGNATURE = b"\x1f\x8b"
# A DICOM file without its preamble opens with a tag of group 2 or 8.
_DICOM_FIRST_GROUPS = (b"\x02\x00", b"\x08\x00", b"\x00\x08")


def unpack(content: bytes) -> bytes:
    """What a gzipped file holds, and any other file as it is."""
    if content.startswith(GZIP_SIGNATURE):
        content = gzip.GzipFile(fileobj=io.BytesIO(content)).read(MAX_FILE_BYTES + 1)
        check_file_size(len(content))
    return content


def is_dicom(content: bytes) -> bool:
    return content[128:132] == b"DICM" or content.startswith(_DICOM_FIRST_GROUPS)


def is_nifti(content: bytes) -> bool:
    return content[344:348] == b"n+1\0" or content[4:8] == b"n+2\0"
