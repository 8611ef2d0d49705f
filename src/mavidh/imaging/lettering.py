"""Paint over burnt-in text, which would otherwise shift the segmenter's histogram, and so the mask."""

import cv2
import numpy as np

_MARGIN = 0.13  # of the side; further in, a bright wire or the lung between two ribs could pass for text
_STROKE = 0.025  # of the side; text is thinner than this
_LEVELS = np.arange(256)
# Both are ramps from 0 to 255. With thresholds, a film that was saved another way would get another mask.
_IS_INK = np.interp(_LEVELS, [225, 255], [0, 255]).astype(np.uint8)
_STANDS_OUT = np.interp(_LEVELS, [50, 100], [0, 255]).astype(np.uint8)


def erase_lettering(pixels: np.ndarray) -> np.ndarray:
    """Thin black or white marks near the edges of a square in 8 bits fade into the grey around them."""
    stroke, margin = round(_STROKE * len(pixels)) | 1, round(_MARGIN * len(pixels))
    erased, first, last, between = pixels.copy(), slice(margin), slice(-margin, None), slice(margin, -margin)
    for strip in (erased[first], erased[last], erased[between, first], erased[between, last]):
        if (marks := _white_marks(strip, stroke) | _white_marks(~strip, stroke)).any():
            ink = cv2.dilate(marks, np.ones((5, 5), np.uint8)) / np.float32(255)  # strokes have soft edges
            kept, window = 1.001 - ink, (2 * stroke, 2 * stroke)
            around = cv2.blur(strip * kept, window) / cv2.blur(kept, window)
            strip[:] = np.rint(strip + ink * (around - strip))
    return erased


def _white_marks(pixels: np.ndarray, stroke: int) -> np.ndarray:
    contrast = cv2.morphologyEx(pixels, cv2.MORPH_TOPHAT, np.ones((stroke, stroke), np.uint8))
    return cv2.multiply(cv2.LUT(pixels, _IS_INK), cv2.LUT(contrast, _STANDS_OUT), scale=1 / 255)
