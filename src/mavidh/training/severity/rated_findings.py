"""Findings that are radiologists' ratings, on any scales, learnt by ridge regression."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from sklearn.linear_model import LinearRegression

from mavidh.errors import MavidhError
from mavidh.inference.head import Findings
from mavidh.inference.manifest import FeatureLayout
from mavidh.tasks.scale import Scale
from mavidh.tasks.task import Task
from mavidh.training.severity.findings import AsExtracted
from mavidh.training.severity.model import Targets, rated_targets
from mavidh.training.severity.ridge_head import fit_ridge_head
from mavidh.training.severity.twins import TwinWeights
from mavidh.training.severity.views import SERVED


@dataclass(frozen=True)
class RatedFindings:
    """Each scale that the cohort is rated on: its regions where those are rated, and otherwise its total.

    A cohort with no ratings at all is scored from the extractor's features, as they are.

    `penalty` is per rated example, on features whose variances sum to one. With `mirror`, each film's
    mirror image is a second example.
    """

    penalty: float
    mirror: bool
    steadiness: TwinWeights = field(default_factory=TwinWeights)

    @property
    def views(self) -> list[str]:
        return [SERVED, *["mirrored"] * self.mirror, *self.steadiness.views]

    def targets(
        self, films: pd.DataFrame, layout: FeatureLayout, task: Task, scales: Sequence[Scale]
    ) -> Targets:
        rated = rated_targets(films, task, scales)
        return rated if rated.scales else AsExtracted().targets(films, layout, task, [])

    def fit(
        self, features: np.ndarray, films: pd.DataFrame, layout: FeatureLayout, targets: Targets
    ) -> Findings:
        if not targets.scales:
            return AsExtracted().fit(features, films, layout, targets)
        if unrated := [name for name in targets.columns if films[name].isna().all()]:
            raise MavidhError(f"Too few patients have {unrated[0]}: add ratings, or take the column out.")
        features, twins = np.split(features.astype(np.float64), [1 + self.mirror])
        by_region = [scale for scale in targets.scales if scale.has_regions_in(targets.columns)]
        maps = {  # for each finding: its weight on every feature, then its bias
            scale.name: self._head(scale, features, films, layout, by_region=True) for scale in by_region
        }
        anchor = max(by_region, key=lambda scale: films[scale.name].count(), default=None)
        for scale in (scale for scale in targets.scales if scale not in by_region):
            totals = films[scale.name]
            if anchor and scale != targets.task.scale and totals.count() <= films[anchor.name].count():
                maps[scale.name] = _line_through(maps[anchor.name].sum(0), features, totals)
            else:
                maps[scale.name] = self._head(scale, features, films, layout, by_region=False)
        table = np.vstack([maps[scale.name] for scale in targets.scales]).astype(np.float32)
        ranges = {column: span for scale in targets.scales for column, span in scale.ranges.items()}
        lowest, highest = np.array([ranges[name] for name in targets.columns], np.float32).T
        findings = Findings(table[:, :-1].T, table[:, -1], highest, lowest)
        return self.steadiness.steady(findings, features[0], twins, layout.by_zone)

    def _head(
        self, scale: Scale, features: np.ndarray, films: pd.DataFrame, layout: FeatureLayout, by_region: bool
    ) -> np.ndarray:
        rated = scale if by_region else Scale(scale.name, "", *scale.total_range)
        return fit_ridge_head(rated, features, films, by_zone=layout.by_zone, penalty=self.penalty)


def _line_through(anchor: np.ndarray, features: np.ndarray, totals: pd.Series) -> np.ndarray:
    """Where another scale has regions and more ratings, a line through its total does as well as a head."""
    rated = totals.notna().to_numpy()
    along = (features[:, rated] @ anchor[:-1]).reshape(-1, 1)
    line = LinearRegression().fit(along, np.tile(totals[rated], len(features)))
    return np.append(anchor[:-1] * line.coef_, line.intercept_)
