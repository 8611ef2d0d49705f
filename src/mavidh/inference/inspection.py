"""Whether a film can be scored, and whether a person should look at it first."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from mavidh.errors import Refusal
from mavidh.imaging.film import Film
from mavidh.imaging.lung_shape import bridge, edge_contact, zone_fill
from mavidh.imaging.masks import Mask
from mavidh.imaging.preprocess import resize
from mavidh.inference.screen import Limits, Screen, Verdict

_LONG = 1.45  # times as long as broad; two films in a row are about 2
_NEAR_MISS = 3  # log-odds either side of the limit, where cut films and coronal CT slices lie


@dataclass(frozen=True)
class Inspection:
    """Of an upright film. It goes by shape: how white the lungs are is for the score to judge."""

    screen: Screen
    film: Film
    verdict: Verdict
    mask: Mask
    quality: float

    def flags(self) -> tuple[str, ...]:
        """The reasons for review. Raises `Refusal` if the film cannot be scored at all."""
        cause, (short, long) = self._refusal(), sorted(self.film.proportions)
        if (cause or long > _LONG * short) and self.screen.holds_several(self.film, self.verdict):
            raise Refusal("the picture holds several films: give each in a file of its own")
        if cause:
            raise Refusal(cause)
        return tuple(self._doubts())

    def _refusal(self) -> str:
        limits, verdict = self.screen.limits, self.verdict
        fault = mask_fault(self.mask, self.quality, limits)
        # A film that is cut short may not pass for a chest, and should still be told the true cause.
        is_nearly_chest = verdict.chest > limits.min_chest - _NEAR_MISS and self.quality > limits.flag_quality
        if not fault and self._cut[1] > 1 and (verdict.chest >= limits.min_chest or is_nearly_chest):
            return f"a large part of a lung is cut off at the {self._cut[0]} of the film"
        if not self._is_frontal_chest():
            return (
                "the picture is not a frontal chest radiograph: it may be a side (lateral) view, another body"
                " part, a CT slice, a photograph or a document"
            )
        if verdict.drawn > limits.max_drawn:
            return "the picture is a drawn phantom, and this model has learnt from real films"
        if not fault and _fine_detail(self.film.pixels, self.mask) < limits.min_detail:
            return "the film has too little detail: it is blurred, or very small"
        if verdict.strangeness > limits.max_strangeness:
            return "the picture is too unlike those that this model has learnt from"
        return fault and f"the lung mask failed: {fault}"

    def _is_frontal_chest(self) -> bool:
        """Coronal CT slices and some side views are near the screen's limit, so there the mask has a say."""
        limits, chest = self.screen.limits, self.verdict.chest
        if chest < limits.min_chest:
            return False
        if chest >= limits.min_chest + _NEAR_MISS or not self.mask.any():
            return True
        is_flat = _tissue_range(self.film.pixels, self.mask) < limits.min_tissue_range
        return not is_flat and bridge(self.mask) <= limits.max_bridge

    def _doubts(self) -> Iterator[str]:
        limits, fill = self.screen.limits, zone_fill(self.mask)
        if self.quality < limits.flag_quality:
            yield "the lung mask is doubtful"
        if self._cut[1] > limits.flag_contact:
            yield f"a lung may be cut off at the {self._cut[0]}"
        if absent := [zone.replace("_", " ") for zone, share in fill.items() if share < limits.flag_zone]:
            yield f"hardly any lung was found in the {' and '.join(absent)} zone"
        if self.verdict.mirrored > limits.flag_mirrored:
            yield "the film looks mirrored, so right and left may be swapped"
        if self.verdict.strangeness > limits.flag_strangeness:
            yield "the film is unlike the training films"

    @cached_property
    def _cut(self) -> tuple[str, float]:
        """The edge that a lung meets most broadly, and that contact as a share of its limit."""
        limits = self.screen.limits
        most = {
            "top": limits.max_top_contact,
            "bottom": limits.max_bottom_contact,
            "side": limits.max_side_contact,
        }
        contacts = edge_contact(self.mask, self.film.proportions)
        shares = {edge: contact / most[edge] for edge, contact in contacts.items()}
        return max(shares.items(), key=lambda share: share[1])


def _fine_detail(pixels: np.ndarray, mask: Mask) -> float:
    """The lungs' finest structure beside the next coarser. Sound films have 0.4 to 1."""
    grey, inside = (resize(layer.astype(np.float32), 128) for layer in (pixels, mask))
    fine, middle, coarse = (cv2.GaussianBlur(grey, (0, 0), sigma) for sigma in (0.7, 1, 2))
    # Medians, and not the outline, so that neither lettering nor the chest wall passes for lung markings.
    inside = cv2.erode(inside, np.ones((5, 5), np.uint8))
    small, large = (
        np.median(np.abs(band[inside >= inside.max() / 2])) for band in (grey - fine, middle - coarse)
    )
    return float(small / max(large, 1e-6))


def _tissue_range(pixels: np.ndarray, mask: Mask) -> float:
    """The interquartile range of a band around the lungs, over the step from the lungs' dark parts to it."""
    grey, inside = resize(pixels, 112), cv2.resize(mask.view(np.uint8), (112, 112))
    near, far = (cv2.dilate(inside, np.ones((width, width), np.uint8)) for width in (5, 17))
    if not (band := grey[far > near]).size:
        return np.inf
    low, middle, high = np.percentile(band, [25, 50, 75])
    return float((high - low) / max(middle - np.percentile(grey[inside > 0], 25), 1))


def mask_fault(mask: Mask, quality: float, limits: Limits) -> str:
    """Empty if the mask could be of two lungs."""
    left, _, width, height = cv2.boundingRect(mask.view(np.uint8))
    area, on_left = np.count_nonzero(mask), np.count_nonzero(mask[:, : left + width // 2])
    if not area:
        return "no lungs were found"
    if not limits.min_area <= area / mask.size <= limits.max_area:
        return f"it covers {area / mask.size:.0%} of the film"
    if width < limits.min_width * height or min(on_left, area - on_left) < limits.min_side * area:
        return "only one lung was found"
    if quality < limits.min_quality:
        return f"its quality is {quality:.2f}, and a score needs {limits.min_quality:g}"
    return ""
