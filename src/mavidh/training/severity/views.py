"""Other views of a film than the served one: for learning from more, and as controls."""

from dataclasses import replace

import numpy as np

from mavidh.imaging.preprocess import Box, Preprocessing, isolate
from mavidh.inference.features import View, lungs_only
from mavidh.inference.lungs import LungFinder, Lungs
from mavidh.training.severity.twins import TWINS


def mirrored(lungs: Lungs, settings: Preprocessing) -> tuple[np.ndarray, np.ndarray]:
    """The served view, flipped from left to right."""
    picture, weights = lungs_only(lungs, settings)
    return picture[:, ::-1], weights[:, ::-1]


def blacked_out(lungs: Lungs, settings: Preprocessing) -> tuple[np.ndarray, np.ndarray]:
    """Everything but the lungs: what a score could learn without looking at them."""
    whole = Box(0, 0, *lungs.weights.shape)
    outside = (lungs.weights == 0).astype(np.float32)
    steps, weights = isolate(lungs.film.pixels, outside, whole, replace(settings, mask=True, background=0))
    return [*steps.values()][-1], weights


def silhouette(lungs: Lungs, settings: Preprocessing) -> tuple[np.ndarray, np.ndarray]:
    """The mask, white on black: what a score could learn from the outline alone."""
    weights = lungs_only(lungs, settings)[1]
    return weights * 255, weights


SERVED = "lungs"
VIEWS: dict[str, View] = {SERVED: lungs_only} | {
    view.__name__: view for view in (mirrored, blacked_out, silhouette)
}


def show(name: str, lungs: Lungs, finder: LungFinder) -> tuple[np.ndarray, np.ndarray]:
    """One of the `VIEWS`, or the served view of one of the `TWINS`."""
    if name in TWINS:
        return lungs_only(TWINS[name](lungs, finder), finder.settings)
    return VIEWS[name](lungs, finder.settings)
