"""PNG, JPEG, TIFF, BMP, WebP and their like, as upright arrays of grey or RGB values."""

import io
from contextlib import closing
from typing import BinaryIO

import cv2
import numpy as np
from PIL import ExifTags, Image, ImageOps, ImageSequence, UnidentifiedImageError

from mavidh.errors import Refusal
from mavidh.imaging.limits import MAX_PIXELS, check_shape, check_single_frame, reduction
from mavidh.imaging.memory import claim_for_picture
from mavidh.imaging.picture import Picture, reduced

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


def decode_raster(content: bytes) -> Picture:
    """A JPEG of a film's size is decoded whole: at reduced scale its score would move by up to 0.03."""
    with closing(_open(content)) as image:
        check_shape(*(shape := (image.height, image.width)))
        check_single_frame(_count_pages(image))
        is_tiff = image.format == "TIFF"
        white_is_zero = (
            is_tiff and image.getexif().get(ExifTags.Base.PhotometricInterpretation) == WHITE_IS_ZERO
        )
        is_deep = _is_deep(image, content)
        # Pillow keeps only the high byte of 16-bit colour, which leaves 16 levels of a 12-bit film.
        needs_opencv = is_deep and image.mode in ("RGB", "RGBA")
        decoder_bytes = image.height * image.width * _decoder_bytes(image, needs_opencv)
        claim_for_picture(*shape, decoder_bytes=decoder_bytes, work_bytes=_work_bytes(image))
        pixels = _decode_with_opencv(content) if needs_opencv else _decode_with_pillow(image)
        if is_deep and white_is_zero:
            pixels = -pixels.astype(np.float32)  # Pillow honours this only up to 8 bits
        # Both decoders turn a TIFF upright by themselves.
        orientation = 1 if is_tiff else image.getexif().get(ExifTags.Base.Orientation, 1)
    swap, row_step, column_step = ORIENTATIONS.get(orientation, (False, 1, 1))
    if swap:
        pixels, shape = pixels.swapaxes(0, 1), shape[::-1]
    pixels = pixels[::row_step, ::column_step]
    return Picture(pixels, shape if reduction(*shape) > 1 else pixels.shape[:2])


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


def _is_deep(image: Image.Image, content: bytes) -> bool:
    """Whether it is a PNG or TIFF with more than 8 bits a sample."""
    if image.format == "TIFF":
        return image.mode != "CMYK" and int(np.max(image.getexif().get(ExifTags.Base.BitsPerSample, 1))) > 8
    return image.format == "PNG" and content[PNG_BIT_DEPTH_OFFSET] == 16


def _decoder_bytes(image: Image.Image, by_opencv: bool) -> float:
    """About the most memory that the decoder takes, for each pixel of the whole picture."""
    bands, step = len(image.getbands()), reduction(*image.size)
    if by_opencv:  # two bytes a sample, a copy of those, and perhaps a TIFF's one strip
        return 2 * bands * (2 if image.format == "PNG" else 3)
    stored = 1 if image.mode in ("1", "L", "P") else 2 if image.mode.startswith("I;16") else 4
    match image.format:
        case "PNG":
            return stored
        case "TIFF" if image.getexif().get(ExifTags.Base.Orientation, 1) == 1:  # or it is copied, to turn it
            return stored * (
                1 + min(image.getexif().get(ExifTags.Base.RowsPerStrip, np.inf) / image.height, 1)
            )
        case "JPEG" | "MPO":  # a progressive one's coefficients are all held, at any scale
            return stored / step**2 + 2 * bands * bool(image.info.get("progressive"))
        case "JPEG2000":  # OpenJPEG works in 32 bits
            return (2 * stored + 5 * bands) / min(step, 2) ** 2
        case "WEBP":
            return 4 * stored
        case _:
            return 2 * stored


def _work_bytes(image: Image.Image) -> int:
    """For each pixel that is kept: its array, and the copies in floats on the way to grey."""
    return 32 if image.has_transparency_data else 6 if image.mode == "L" else 20


def _decode_with_pillow(image: Image.Image) -> np.ndarray:
    if (step := reduction(*image.size)) == 1:
        return _to_array(image)
    size = image.width // step, image.height // step
    _, box = image.draft(None, size) or (None, None)  # only a JPEG heeds this
    if image.format == "JPEG2000":
        image.reduce = 1  # type: ignore[assignment]  # to half; Pillow gets the size of some quarters wrong
    image.load()
    return _to_array(image.resize(size, Image.Resampling.NEAREST, box))


def _decode_with_opencv(content: bytes) -> np.ndarray:
    pixels = cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_UNCHANGED)
    if pixels is None:
        raise Refusal("the image file is damaged or cut short")
    return cv2.cvtColor(reduced(pixels), cv2.COLOR_BGR2RGB if pixels.shape[2] == 3 else cv2.COLOR_BGRA2RGBA)


def _to_array(image: Image.Image) -> np.ndarray:
    if image.mode in ARRAY_MODES:
        return np.asarray(image)
    return np.asarray(image.convert("RGBA" if image.has_transparency_data else "RGB"))
