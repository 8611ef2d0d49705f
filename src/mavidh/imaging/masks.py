"""Cleaning and measuring lung masks."""

import cv2
import numpy as np
from numpy.typing import NDArray

Mask = NDArray[np.bool_]


def close_mask(mask: Mask, *, kernel: int, min_area: float, fill_holes: bool, max_parts: int = 0) -> Mask:
    """Bridge gaps under `kernel` pixels, drop specks, and keep the `max_parts` largest parts (0 for all).

    `min_area` is a share of the image.
    """
    pixels: np.ndarray = mask.astype(np.uint8)
    if kernel > 1:
        pixels = cv2.morphologyEx(pixels, cv2.MORPH_CLOSE, np.ones((kernel, kernel), np.uint8))
    outlines, _ = cv2.findContours(pixels, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    large = [outline for outline in outlines if cv2.contourArea(outline) >= min_area * mask.size]
    large = sorted(large, key=cv2.contourArea)[-max_parts:]
    filled = cv2.drawContours(np.zeros_like(pixels), large, -1, 1, cv2.FILLED)
    return (filled if fill_holes else filled & pixels).astype(bool)


def dice(first: Mask, second: Mask) -> float:
    total = np.count_nonzero(first) + np.count_nonzero(second)
    return 2 * np.count_nonzero(first & second) / total if total else 1.0


def iou(first: Mask, second: Mask) -> float:
    union = np.count_nonzero(first | second)
    return np.count_nonzero(first & second) / union if union else 1.0
