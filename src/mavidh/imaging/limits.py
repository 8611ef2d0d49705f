"""The sizes of file and picture that the reader takes, checked before anything is decoded."""

from mavidh.errors import Refusal

MAX_FILE_BYTES = 200_000_000
MAX_PIXELS = 100_000_000
MAX_DECODING_BYTES = 700_000_000
WHOLE_PIXELS = 25_000_000  # more than any detector has; a larger picture is reduced as it is decoded
MIN_SIDE = 64
MAX_ASPECT = 3.0


def check_file_size(byte_count: int) -> None:
    """Also applies to what a gzipped or deflated file unpacks to."""
    if byte_count > MAX_FILE_BYTES:
        raise Refusal(f"the file holds more than the limit of {MAX_FILE_BYTES // 10**6} MB")


def check_shape(height: int, width: int, *, subject: str = "the picture") -> None:
    picture = f"{subject} is {width} x {height} pixels"
    if height * width > MAX_PIXELS:
        raise Refusal(f"{picture}, over the limit of {MAX_PIXELS // 10**6} megapixels")
    if min(height, width) < MIN_SIDE:
        raise Refusal(f"{picture}, too small to score: each side needs at least {MIN_SIDE}")
    if max(height, width) > MAX_ASPECT * min(height, width):
        raise Refusal(f"{picture}, too long and narrow for a chest film")


def check_decoding_size(byte_count: float) -> None:
    if byte_count > MAX_DECODING_BYTES:
        raise Refusal(
            f"the picture would take over {MAX_DECODING_BYTES // 10**6} MB to decode in this format:"
            " save it smaller, or as a grey PNG"
        )


def reduction(height: int, width: int) -> int:
    """How many times shorter each side is made. At least 3 megapixels are left, far more than models read."""
    return 1 if height * width <= WHOLE_PIXELS else 2 if height * width <= 2 * WHOLE_PIXELS else 4


def check_single_frame(frames: int) -> None:
    if frames > 1:
        raise Refusal(f"the file holds {frames} frames or pages, not one radiograph")
