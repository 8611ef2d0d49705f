"""The one reader: a file, its bytes or an array becomes a square of grey levels, or a refusal."""

import gzip
import io
import stat
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mavidh.errors import Refusal
from mavidh.imaging.grey import (
    SURVEY_SIDE,
    drop_alpha,
    find_black_and_white,
    squash,
    stretch,
    to_finite,
)
from mavidh.imaging.limits import MAX_FILE_BYTES, check_file_size, check_shape
from mavidh.imaging.plausibility import check_plausible
from mavidh.imaging.raster import decode_raster

GZIP_SIGNATURE = b"\x1f\x8b"
# A DICOM file without its preamble opens with a tag of group 2 or 8.
DICOM_FIRST_GROUPS = (b"\x02\x00", b"\x08\x00", b"\x00\x08")


@dataclass(frozen=True, eq=False)
class Film:
    """A radiograph as every model sees it."""

    pixels: np.ndarray  # uint8, the whole picture squashed to a square, bone white
    shape: tuple[int, int]  # height and width of the upright picture at its own size


def read_film(source: str | Path | bytes | np.ndarray, *, size: int = 512) -> Film:
    """Read a path, a file's content or an array (grey, RGB or RGBA). Raises `Refusal` with the cause."""
    if isinstance(source, np.ndarray):
        pixels = _as_picture(source)
    else:
        pixels = _decode(source if isinstance(source, bytes) else _read_file(Path(source)))
    pixels = drop_alpha(to_finite(pixels))
    square = squash(pixels, size)
    black, white = find_black_and_white(squash(square if size >= SURVEY_SIDE else pixels, SURVEY_SIDE))
    check_plausible(pixels, black, white)
    return Film(stretch(square, black, white), (pixels.shape[0], pixels.shape[1]))


def _read_file(path: Path) -> bytes:
    try:
        status = path.stat()
        # Reading a pipe or a device might never end.
        if not stat.S_ISREG(status.st_mode):
            raise Refusal("the path is a folder or a device, not a file")
        check_file_size(status.st_size)
        return path.read_bytes()
    except (FileNotFoundError, ValueError):
        raise Refusal("the file does not exist") from None
    except OSError as error:
        raise Refusal(f"the file cannot be read: {error.strerror}") from None


def _as_picture(array: np.ndarray) -> np.ndarray:
    """Give (height, width) or (height, width, channels), also from channels first or a batch of one."""
    if array.dtype.kind not in "buif":
        raise Refusal("the array does not hold real numbers")
    pixels = np.asarray(array).squeeze() if array.ndim > 2 else np.asarray(array)
    if pixels.ndim == 3 and pixels.shape[0] <= 4 < pixels.shape[2]:
        pixels = np.moveaxis(pixels, 0, -1)
    if not (pixels.ndim == 2 or (pixels.ndim == 3 and 2 <= pixels.shape[2] <= 4)):
        raise Refusal(f"an array of shape {array.shape} is not one grey or colour picture")
    check_shape(*pixels.shape[:2])
    return pixels


def _decode(content: bytes) -> np.ndarray:
    if not content:
        raise Refusal("the file is empty")
    check_file_size(len(content))
    kind = "image"
    try:
        if content.startswith(GZIP_SIGNATURE):
            kind = "gzip"
            content = gzip.GzipFile(fileobj=io.BytesIO(content)).read(MAX_FILE_BYTES + 1)
            check_file_size(len(content))
        # pydicom and nibabel take longer to import than a film takes to score.
        if content[128:132] == b"DICM" or content.startswith(DICOM_FIRST_GROUPS):
            from mavidh.imaging.dicom import decode_dicom

            kind = "DICOM"
            return _as_picture(decode_dicom(content))
        if content[344:348] == b"n+1\0" or content[4:8] == b"n+2\0":
            from mavidh.imaging.nifti import decode_nifti

            kind = "NIfTI"
            return _as_picture(decode_nifti(content, version=2 if content[4:8] == b"n+2\0" else 1))
        kind = "image"
        return decode_raster(content)
    except (Refusal, ImportError):
        raise
    except Exception:
        # Decoders raise every kind of exception, and their messages may quote the file.
        raise Refusal(f"the {kind} file is damaged or cut short") from None
