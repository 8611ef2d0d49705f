"""PNG, JPEG, TIFF, BMP, WebP and their like, as upright arrays of grey or RGB values."""

import io
from typing import BinaryIO

import cv2
import numpy as np
from PIL import ExifTags, Image, ImageOps, ImageSequence, UnidentifiedImageError

from mavidh.errors import Refusal
from mavidh.imaging.limits import MAX_PIXELS, check_shape, check_single_frame

# Pillow knows many more, and some of those start other programs (EPS).
FORMATS = ("PNG", "JPEG", "TIFF", "BMP", "WEBP", "JPEG2000", "GIF", "PPM")
ARRAY_MODES = {"L", "LA", "RGB", "RGBA", "I", "I;16", "I;16L", "I;16B", "F"}
TIFF_SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
PNG_BIT_DEPTH_OFFSET = 24
WHITE_IS_ZERO = 0

# EXIF orientation: whether to swap the axes, then the step down the rows and along the columns.
ORIENTATIONS = {
    2: (False, 1, -1),
    3: (False, -1, -1),
    4: (False, -1, 1),
    5: (True, 1, 1),
    6: (True, 1, -1),
    7: (True, -1, -1),
    8: (True, -1, 1),
}


def decode_raster(content: bytes) -> np.ndarray:
    """A JPEG is decoded whole: at reduced scale it would score up to 0.02 apart from its own pixels."""
    with _open(content) as image:
        check_shape(image.height, image.width)
        check_single_frame(_count_pages(image))
        if image.format == "TIFF":
            return _decode_tiff(image, content)
        if image.format == "PNG" and content[PNG_BIT_DEPTH_OFFSET] == 16:
            pixels = _decode_deep(image, content)
        else:
            pixels = _to_array(image)
        orientation = image.getexif().get(ExifTags.Base.Orientation, 1)
    swap, row_step, column_step = ORIENTATIONS.get(orientation, (False, 1, 1))
    return (pixels.swapaxes(0, 1) if swap else pixels)[::row_step, ::column_step]


def is_raster(file: BinaryIO) -> bool:
    try:
        Image.open(file, formats=FORMATS)
    except UnidentifiedImageError:
        return False
    except Exception:  # it opens like a picture, and the reader will name its fault
        return True
    return True


def image_pixels(image: Image.Image) -> np.ndarray:
    """Of an image that the caller has opened."""
    check_shape(image.height, image.width)
    return _to_array(ImageOps.exif_transpose(image))


def _open(content: bytes) -> Image.Image:
    try:
        return Image.open(io.BytesIO(content), formats=FORMATS)
    except Image.DecompressionBombError:
        raise Refusal(f"the picture is over the limit of {MAX_PIXELS // 10**6} megapixels") from None
    except UnidentifiedImageError:
        if content.startswith(TIFF_SIGNATURES):
            raise Refusal("the TIFF file is damaged, or its samples are 64-bit or colour floats") from None
        raise Refusal(
            "the file is not an image in a known format (PNG, JPEG, TIFF, BMP, WebP, DICOM or NIfTI)"
        ) from None


def _count_pages(image: Image.Image) -> int:
    """Previews do not count: cameras add one to a JPEG (as MPO), and scanners to a TIFF."""
    if image.format == "MPO":
        return 1
    if image.format != "TIFF":
        return getattr(image, "n_frames", 1)
    subfile_types = [
        page.getexif().get(ExifTags.Base.NewSubfileType, 0) for page in ImageSequence.Iterator(image)
    ]
    image.seek(0)
    return 1 + sum(not subfile_type & 1 for subfile_type in subfile_types[1:])


def _decode_tiff(image: Image.Image, content: bytes) -> np.ndarray:
    """Both decoders turn a TIFF upright by themselves."""
    tags = image.getexif()
    white_is_zero = tags.get(ExifTags.Base.PhotometricInterpretation) == WHITE_IS_ZERO
    if np.max(tags.get(ExifTags.Base.BitsPerSample, 1)) <= 8 or image.mode == "CMYK":
        return _to_array(image)
    pixels = _decode_deep(image, content)
    # Pillow honours WhiteIsZero only up to 8 bits.
    return -pixels.astype(np.float32) if white_is_zero else pixels


def _decode_deep(image: Image.Image, content: bytes) -> np.ndarray:
    """Pillow keeps only the high byte of 16-bit colour, which leaves 16 levels of a 12-bit film."""
    if image.mode not in ("RGB", "RGBA"):
        return _to_array(image)
    pixels = cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_UNCHANGED)
    if pixels is None:
        raise Refusal("the image file is damaged or cut short")
    return cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB if pixels.shape[2] == 3 else cv2.COLOR_BGRA2RGBA)


def _to_array(image: Image.Image) -> np.ndarray:
    if image.mode in ARRAY_MODES:
        return np.asarray(image)
    return np.asarray(image.convert("RGBA" if image.has_transparency_data else "RGB"))
