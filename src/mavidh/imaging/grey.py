"""From decoded values of any depth and colour to one square of grey levels."""

import cv2
import numpy as np

from mavidh.errors import Refusal

MAX_MISSING_SHARE = 0.5
STRIP_ROWS = 128
SURVEY_SIDE = 128
MARK_WIDTH = 9  # in pixels of the survey: 7% of the picture
MARGIN = 13  # likewise: 10%
LUNG_MARGIN = 0.15  # the share of the side beyond which there is more air than lung
MARK_CONTRAST = 0.25  # as a share of the grey range
BLACK_PERCENTILE, WHITE_PERCENTILE = 0.2, 99.6


def to_finite(pixels: np.ndarray) -> np.ndarray:
    """Give float32 values, or whole numbers that fit them. NaN becomes black; infinities, black or white."""
    if pixels.dtype.kind != "f" and pixels.dtype.itemsize <= 2:
        return pixels
    finite = np.isfinite(pixels)
    if finite.mean() <= 1 - MAX_MISSING_SHARE:
        raise Refusal("most of the picture's values are NaN or infinite")
    values = pixels if finite.all() else pixels[finite]
    low, high = values.min(), values.max()
    if values is not pixels:
        pixels = np.nan_to_num(pixels, nan=low, neginf=low, posinf=high)
    # Scaled so that no later sum overflows float32, and no tiny value vanishes in it.
    peak = np.float64(max(abs(float(low)), abs(float(high))) or 1)
    return np.divide(pixels, peak, out=np.empty(pixels.shape, np.float32), casting="unsafe")


def drop_alpha(pixels: np.ndarray) -> np.ndarray:
    """Give grey (2-D) or RGB values, with transparent parts black as on a viewing screen."""
    if pixels.ndim == 2:
        return pixels
    if pixels.shape[2] in (2, 4):
        pixels, alpha = pixels[..., :-1], pixels[..., -1:]
        if alpha.min() < alpha.max() and alpha.max() > 0:
            pixels = pixels * (alpha.clip(0).astype(np.float32) / np.float32(alpha.max()))
    return pixels[..., 0] if pixels.shape[2] == 1 else pixels


def to_grey(pixels: np.ndarray) -> np.ndarray:
    if pixels.ndim == 2:
        return pixels.astype(np.float32, copy=False)
    red, green, blue = (pixels[..., channel] for channel in range(3))
    if np.array_equal(red, green) and np.array_equal(green, blue):
        return green.astype(np.float32)
    return np.float32(0.299) * red + np.float32(0.587) * green + np.float32(0.114) * blue


def sample_lines(pixels: np.ndarray, count: int, rows: np.ndarray | None = None) -> np.ndarray:
    """The grey levels at `count` even places along each row, or along those of `rows`."""
    columns = np.linspace(0, pixels.shape[1] - 1, count).round().astype(int)
    return to_grey(pixels[:, columns] if rows is None else pixels[rows[:, None], columns])


def squash(pixels: np.ndarray, size: int) -> np.ndarray:
    """A grey square. Shrinking averages over areas; enlarging is linear, as areas would give blocks."""
    height, width = pixels.shape[:2]
    if min(height, width) >= 4 * size and height % 2 == width % 2 == 0:
        # Exact halves are much faster, and strips spare a copy of the whole film in floats.
        strips = map(to_grey, np.split(pixels, range(STRIP_ROWS, height, STRIP_ROWS)))
        halves = [cv2.resize(each, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA) for each in strips]
        return squash(np.vstack(halves), size)
    shrunk = cv2.resize(to_grey(pixels), (min(width, size), min(height, size)), interpolation=cv2.INTER_AREA)
    return cv2.resize(shrunk, (size, size), interpolation=cv2.INTER_LINEAR)


def find_black_and_white(survey: np.ndarray) -> tuple[float, float]:
    """The range of the anatomy, whatever lettering, markers and hot or dead pixels the film has."""
    # The lung between two ribs is as narrow and as dark as black lettering, so only the margins lose theirs.
    inner = survey[MARGIN:-MARGIN, MARGIN:-MARGIN]
    black = min(np.percentile(each, BLACK_PERCENTILE) for each in (-_erase_bright_marks(-survey), inner))
    return float(black), float(np.percentile(_erase_bright_marks(survey), WHITE_PERCENTILE))


def darkest_detail(square: np.ndarray) -> float:
    """The black level of the picture's middle. A survey's averages miss the darkest grain of the lungs."""
    margin = round(LUNG_MARGIN * len(square))
    middle = slice(margin, len(square) - margin, 2)
    return float(np.percentile(square[middle, middle], BLACK_PERCENTILE))


def _erase_bright_marks(survey: np.ndarray) -> np.ndarray:
    """Erase only what is narrow and also stands out: an opening alone would take the ribs too."""
    background = cv2.morphologyEx(survey, cv2.MORPH_OPEN, np.ones((MARK_WIDTH, MARK_WIDTH), np.uint8))
    low, high = np.percentile(background, (2, 98))
    marks = (survey - background > MARK_CONTRAST * (high - low)).astype(np.uint8)
    return np.where(cv2.dilate(marks, np.ones((5, 5), np.uint8)), background, survey)


def stretch(grey: np.ndarray, black: float, white: float) -> np.ndarray:
    return np.rint((grey.clip(black, white) - black) / (white - black) * 255).astype(np.uint8)
