"""What the scorer reads: the extractor's features themselves, or findings learnt from ratings."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
import pandas as pd

from mavidh.inference.head import Findings
from mavidh.training.views import SERVED


@dataclass(frozen=True)
class FeatureLayout:
    width: int
    names: list[str]
    by_zone: bool


class FindingsLearner(Protocol):
    @property
    def views(self) -> list[str]:
        """Those of a film that `fit` learns from. The served one comes first."""

    def names(self, films: pd.DataFrame, layout: FeatureLayout) -> list[str]: ...

    def fit(
        self, features: np.ndarray, films: pd.DataFrame, layout: FeatureLayout, names: list[str]
    ) -> Findings: ...


class AsExtracted:
    """As in the paper, whose features are named pathologies already."""

    @property
    def views(self) -> list[str]:
        return [SERVED]

    def names(self, films: pd.DataFrame, layout: FeatureLayout) -> list[str]:
        return layout.names

    def fit(
        self, features: np.ndarray, films: pd.DataFrame, layout: FeatureLayout, names: list[str]
    ) -> Findings:
        return Findings(np.empty(0), np.empty(0), np.empty(0))
