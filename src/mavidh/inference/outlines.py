"""The lines and labels that go over a film. They hide none of it, as a fill would."""

from dataclasses import dataclass

import cv2
import numpy as np

from mavidh.imaging.preprocess import resize
from mavidh.inference.answer import Answer
from mavidh.inference.lungs import Lungs
from mavidh.inference.manifest import Manifest
from mavidh.inference.opacity import OPAQUE
from mavidh.tasks.scale import ZONES, Scale

_SIDE = 640  # of the grid on which lines are traced


@dataclass(frozen=True)
class Outlines:
    """Each line is closed, and is (points, 2): x and y from 0 to 1 over the upright film."""

    lungs: list[np.ndarray]
    marked: list[np.ndarray]  # what `legend` says
    labels: list[tuple[str, float, float]]  # each region's rating, with its x and y, beside its lung


def trace(answer: Answer, lungs: Lungs, manifest: Manifest) -> Outlines:
    scale, inside = _regional_scale(manifest), resize(lungs.weights, _SIDE) > 0.5
    if answer.opacity:
        marked = resize(answer.opacity.on_film(), _SIDE) > OPAQUE
    else:
        marked = inside & (_by_zone(_zone_shares(answer, scale), lungs) > 0.5)
    return Outlines(_lines(inside), _lines(marked), _labels(answer, scale, lungs) if scale else [])


def legend(manifest: Manifest) -> str:
    """What the `marked` lines of that model enclose."""
    if manifest.layout and manifest.layout.opacity_map:
        return "opacity"
    if scale := _regional_scale(manifest):
        return f"regions rated over {(scale.low + scale.high) / 2:g} (this model has no map of opacity)"
    return "nothing (this model has no map of opacity)"


def label_legend(manifest: Manifest) -> str:
    scale = _regional_scale(manifest)
    return f"{scale.name} by region, {scale.low:g} to {scale.high:g}" if scale else ""


def _regional_scale(manifest: Manifest) -> Scale | None:
    """The task's own if the model rates its regions, and otherwise the one with the most."""
    given = {output.name for output in manifest.outputs}
    by_region = [scale for scale in manifest.scales if scale.has_regions_in(given)]
    return max(by_region, key=lambda scale: (scale == manifest.task.scale, len(scale.regions)), default=None)


def _lines(mask: np.ndarray) -> list[np.ndarray]:
    contours, _ = cv2.findContours(mask.astype(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)
    return [(cv2.approxPolyDP(contour, 1, closed=True)[:, 0] + 0.5) / _SIDE for contour in contours]


def _labels(answer: Answer, scale: Scale, lungs: Lungs) -> list[tuple[str, float, float]]:
    (left, top), (right, bottom) = np.reshape(lungs.box, (2, 2)) / len(lungs.weights)
    labels = []
    for (region, zones), column in zip(scale.regions.items(), scale.region_columns, strict=True):
        half, third = np.mean([divmod(ZONES.index(zone), 3) for zone in zones], axis=0)
        x = np.clip(left - 0.06 + (right - left + 0.12) * half, 0.06, 0.94)
        y = np.clip(top + (bottom - top) * (third + 0.5) / 3, 0.12, 0.96)
        initials = "".join(word[0] for word in region.split("_")).upper()
        labels.append((f"{initials} {answer.ratings[column]:.1f}", float(x), float(y)))
    return labels


def _zone_shares(answer: Answer, scale: Scale | None) -> np.ndarray:
    """(thirds, halves): each zone's rating from 0 to 1. The patient's right is the film's left."""
    if scale is None:
        return np.zeros((3, 2))
    ratings = np.array([answer.ratings[column] for column in scale.region_columns])
    covers = np.array([np.isin(ZONES, zones) for zones in scale.regions.values()])
    shares = (ratings - scale.low) / (scale.high - scale.low) @ covers / covers.sum(0).clip(1)
    return shares.reshape(2, 3).T


def _by_zone(shares: np.ndarray, lungs: Lungs) -> np.ndarray:
    places = (np.arange(_SIDE) + 0.5) * len(lungs.weights) / _SIDE
    thirds = np.digitize(places, np.linspace(lungs.box.top, lungs.box.bottom, 4)[1:-1])
    halves = np.digitize(places, [(lungs.box.left + lungs.box.right) / 2])
    return shares[np.ix_(thirds, halves)]
