"""A site's correction to a model's answers: a line, which keeps the films in their order."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from mavidh.tasks.scale import Scale


@dataclass(frozen=True)
class Calibration:
    """On the log-odds of a binary task's score (Platt scaling), or on the total of a rating task."""

    slope: float
    intercept: float

    def of_score(self, score: Any) -> Any:
        return 0.5 + 0.5 * np.tanh((self.slope * log_odds(score) + self.intercept) / 2)

    def of_ratings(self, scale: Scale, ratings: dict[str, Any]) -> dict[str, Any]:
        """The scale's columns, numbers or arrays. Regions share the intercept, so that they still add up."""
        if not scale.has_regions_in(ratings):
            return {
                scale.name: np.clip(self.slope * ratings[scale.name] + self.intercept, *scale.total_range)
            }
        shift = self.intercept / (len(scale.regions) * scale.region_weight)
        regions = {
            column: np.clip(self.slope * ratings[column] + shift, scale.low, scale.high)
            for column in scale.region_columns
        }
        return regions | {scale.name: scale.add_up(regions)}


def log_odds(score: Any) -> Any:
    """Finite for a score of 0 or 1, as trees give."""
    score = np.clip(score, 1e-6, 1 - 1e-6)
    return np.log(score / (1 - score))
