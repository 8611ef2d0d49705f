"""Measures of a lung mask that tell whether the film shows the whole of both lungs."""

import cv2
import numpy as np

from mavidh.imaging.masks import Mask
from mavidh.tasks.scale import ZONES

_EDGE = 0.03  # of the side; a mask rounds off just short of the film's edge
_USUAL_HEIGHT = 0.83  # of the lungs' box, over its width


def parting(mask: Mask) -> int:
    """The column between the lungs: the one in the middle third of their box that holds least lung."""
    left, _, width, _ = cv2.boundingRect(mask.view(np.uint8))
    start, stop = left + width // 3, left + 2 * width // 3
    return start + int(np.count_nonzero(mask[:, start : stop + 1], axis=0).argmin())


def bridge(mask: Mask) -> float:
    """The mask's height between the lungs, as a share of its greatest. The spine leaves next to none."""
    heights = np.count_nonzero(mask, axis=0)
    return float(heights[parting(mask)] / heights.max())


def edge_contact(mask: Mask, proportions: tuple[int, int]) -> dict[str, float]:
    """For each edge of the film: how broad the lungs are where they meet it, as a share of their broadest.

    A cut at the top or the bottom takes from both lungs and leaves them squat, which a leaking mask does not.
    So there it is the mean of the two, and is raised by how squat they are in the film's own `proportions`.
    """
    middle, edge = parting(mask), round(_EDGE * len(mask))
    contacts = []
    for lung in (mask[:, :middle], mask[:, : middle - 1 : -1]):  # each with its outer side first
        across, down = (np.count_nonzero(lung, axis=axis) for axis in (1, 0))
        widest, tallest = across.max(initial=1), down.max(initial=1)
        contacts.append([across[edge] / widest, across[-1 - edge] / widest, down[: edge + 1][-1] / tallest])
    (top, bottom, side), (_, _, width, height) = np.transpose(contacts), cv2.boundingRect(mask.view(np.uint8))
    squatness = _USUAL_HEIGHT * width * proportions[1] / (height * proportions[0])
    return {"top": top.mean() * squatness, "bottom": bottom.mean() * squatness, "side": side.max()}


def zone_fill(mask: Mask) -> dict[str, float]:
    """The share of each zone's sixth of the lungs' box that is lung."""
    left, top, width, height = cv2.boundingRect(mask.view(np.uint8))
    box = mask[top : top + height, left : left + width]
    zones = (zone for half in np.array_split(box, 2, 1) for zone in np.array_split(half, 3))
    return {name: np.count_nonzero(zone) / zone.size for name, zone in zip(ZONES, zones, strict=True)}
