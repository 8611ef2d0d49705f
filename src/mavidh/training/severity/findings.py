"""What a head makes of an extractor's features: the features themselves, or ratings that it has learnt."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np
import pandas as pd

from mavidh.inference.head import Findings
from mavidh.inference.manifest import FeatureLayout
from mavidh.tasks.scale import Scale
from mavidh.tasks.task import Task
from mavidh.training.severity.model import Targets
from mavidh.training.severity.views import SERVED


class FindingsLearner(Protocol):
    @property
    def views(self) -> list[str]:
        """Those of a film that `fit` learns from. The served one comes first."""

    def targets(
        self, films: pd.DataFrame, layout: FeatureLayout, task: Task, scales: Sequence[Scale]
    ) -> Targets:
        """What it can learn from these films, which are rated on `scales`."""

    def fit(
        self, features: np.ndarray, films: pd.DataFrame, layout: FeatureLayout, targets: Targets
    ) -> Findings:
        """`features` is (views, films, features)."""


class AsExtracted:
    """As in the paper, whose features are named pathologies already."""

    @property
    def views(self) -> list[str]:
        return [SERVED]

    def targets(
        self, films: pd.DataFrame, layout: FeatureLayout, task: Task, scales: Sequence[Scale]
    ) -> Targets:
        return Targets(task, layout.names, scales=[])

    def fit(
        self, features: np.ndarray, films: pd.DataFrame, layout: FeatureLayout, targets: Targets
    ) -> Findings:
        return Findings(np.empty(0), np.empty(0), np.empty(0))
