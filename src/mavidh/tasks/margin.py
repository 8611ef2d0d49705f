"""How far a rating may be from the readers', and how large a change must be to count as one."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from mavidh.tasks.scale import Scale

COVERAGE = 0.9
ENDS = ("low", "high")

Change = Literal["better", "worse", "no clear change"]


@dataclass(frozen=True)
class Margin:
    """Of one scale's total, in its units. `weights` turn the `signs_of_difficulty` into half an interval."""

    weights: list[float]
    least_change: float

    def interval(self, scale: Scale, total: Any) -> tuple[Any, Any]:
        """The range that holds the readers' mean for nine films in ten. It takes numbers or arrays."""
        reach = signs_of_difficulty(scale.share(total)) @ self.weights
        return np.clip(total - reach, *scale.total_range), np.clip(total + reach, *scale.total_range)

    def call(self, change: float) -> Change:
        """`change` is a patient's later total less the earlier one."""
        if abs(change) <= self.least_change:
            return "no clear change"
        return "worse" if change > 0 else "better"


def signs_of_difficulty(share: Any) -> np.ndarray:
    """(..., 3): a constant, how severe the film is, and how far from the scale's ends, where all agree."""
    return np.stack(np.broadcast_arrays(1, share, 4 * share * (1 - share)), -1)


def intervals_of(
    totals: Mapping[str, Any], scales: Iterable[Scale], margins: Mapping[str, Margin]
) -> dict[str, Any]:
    """By `interval_columns`, for each of the `scales` that has a margin."""
    return {
        column: end if np.ndim(end) else float(end)
        for scale in scales
        if (margin := margins.get(scale.name))
        for column, end in zip(
            interval_columns(scale.name), margin.interval(scale, totals[scale.name]), strict=True
        )
    }


def interval_columns(scale: str) -> list[str]:
    return [f"{scale}_{end}" for end in ENDS]
