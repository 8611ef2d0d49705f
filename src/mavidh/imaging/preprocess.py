"""From a film and its lung probabilities to the picture that an extractor sees."""

from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from mavidh.imaging.masks import close_mask


@dataclass(frozen=True)
class Preprocessing:
    """Every step between the segmenter and the extractor. `conf/preprocess/paper.yaml` explains each."""

    size: int
    closing: int
    min_area: float
    max_parts: int
    fill_holes: bool
    soft_edges: bool
    mask: bool
    background: float
    crop: bool
    crop_size: int
    smoothing: float
    standardize: bool
    equalize: bool
    clahe_clip: float
    clahe_grid: int
    erase_lettering: bool = False


class Box(NamedTuple):
    """In pixels, and fractions of one."""

    left: float
    top: float
    right: float
    bottom: float


def resize(pixels: np.ndarray, size: int) -> np.ndarray:
    shrinking = size < len(pixels)
    return cv2.resize(pixels, (size, size), interpolation=cv2.INTER_AREA if shrinking else cv2.INTER_LINEAR)


def segmenter_input(pixels: np.ndarray, size: int) -> np.ndarray:
    """Equalised, from 0 to 255. It is never rounded: equalising would magnify that, and masks waver."""
    grey = resize(pixels.astype(np.float32), size)
    below = grey.astype(np.intp)
    above = grey - below.astype(np.float32)  # the share of a pixel that counts to the next level
    levels = _equal_levels(np.bincount(np.append(below, below + 1), np.append(1 - above, above), 257))
    return levels[below] * (1 - above) + levels[below + 1] * above


def clean_lungs(probability: np.ndarray, settings: Preprocessing) -> np.ndarray:
    """How much each pixel counts as lung, from 0 to 1."""
    found = probability > 0.5
    mask = close_mask(
        found,
        kernel=settings.closing,
        min_area=settings.min_area,
        fill_holes=settings.fill_holes,
        max_parts=settings.max_parts,
    )
    if not settings.soft_edges:
        return mask.astype(np.float32)
    # A hard edge jumps by whole pixels when a file is saved another way, and the score jumps with it.
    near = cv2.dilate(mask.view(np.uint8), np.ones((15, 15), np.uint8))
    weights = np.clip(probability * 1.25 - 0.125, 0, 1) * near
    weights[cv2.erode(mask.view(np.uint8), np.ones((15, 15), np.uint8)).view(bool)] = 1
    return weights


def lung_box(lungs: np.ndarray, settings: Preprocessing) -> Box:
    if not settings.crop:
        return Box(0, 0, *lungs.shape)
    trim = 2e-3 if settings.soft_edges else 1e-9
    (left, right), (top, bottom) = (_span(lungs.sum(axis), trim) for axis in (0, 1))
    return Box(left, top, right, bottom)


def isolate(
    pixels: np.ndarray, visible: np.ndarray, box: Box, settings: Preprocessing
) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """The picture after each step that is switched on, and the weights of its `visible` part."""
    steps = {}
    if settings.mask:
        pixels = steps["masked"] = pixels * (visible > 0)
    weights = cut(visible, box, settings.crop_size)
    shown = weights if settings.mask else np.ones_like(weights)
    if settings.smoothing:
        pixels = cv2.GaussianBlur(pixels.astype(np.float32), (0, 0), settings.smoothing)
    pixels = cut(pixels, box, settings.crop_size)

    def on_background(picture: np.ndarray) -> np.ndarray:
        return (picture - np.float32(settings.background)) * shown + settings.background

    steps["cropped" if settings.crop else "resized"] = picture = on_background(pixels)
    if settings.standardize:
        steps["standardised"] = picture = on_background(_standardize(pixels, shown))
    if settings.equalize:
        steps["equalised"] = picture = on_background(_equalize(pixels, shown))
    if settings.clahe_clip:
        clahe = cv2.createCLAHE(settings.clahe_clip, (settings.clahe_grid, settings.clahe_grid))
        steps["CLAHE"] = clahe.apply(picture.round().astype(np.uint8)).astype(np.float32)
    return steps, weights


def _span(mass: np.ndarray, trim: float) -> np.ndarray:
    cumulative = np.concatenate([[0], mass.cumsum(dtype=np.float64)])
    return np.interp([trim, 1 - trim], cumulative / cumulative[-1], np.arange(len(cumulative)))


def cut(pixels: np.ndarray, box: Box, size: int) -> np.ndarray:
    """The box, stretched to a square."""
    across, down = (box.right - box.left) / size, (box.bottom - box.top) / size
    to_source = np.array([[across, 0, box.left + (across - 1) / 2], [0, down, box.top + (down - 1) / 2]])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(pixels, to_source, (size, size), flags=flags, borderMode=cv2.BORDER_REPLICATE)


def _standardize(pixels: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Here and in `_equalize` only visible pixels count, so that nothing outside them sets the contrast."""
    centred = pixels - np.average(pixels, weights=weights).astype(np.float32)
    spread = max(np.sqrt(np.average(centred**2, weights=weights)), 1)
    return np.clip(128 + 50 * centred / spread, 0, 255)


def _equalize(pixels: np.ndarray, weights: np.ndarray) -> np.ndarray:
    pixels = pixels.round().astype(np.uint8)
    return _equal_levels(np.bincount(pixels.ravel(), weights.ravel(), 256))[pixels]


def _equal_levels(counts: np.ndarray) -> np.ndarray:
    return ((counts.cumsum() - counts / 2) * 255 / counts.sum()).astype(np.float32)
