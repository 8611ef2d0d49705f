"""What the scorer reads: the extractor's features themselves, or findings learnt from ratings."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
import pandas as pd

from mavidh.inference.head import Findings
from mavidh.training.severity.views import SERVED


@dataclass(frozen=True)
class FeatureLayout:
    """What an extractor gives for one film."""

    width: int  # the number of features
    names: list[str]  # empty where single features mean nothing
    by_zone: bool  # whether the features are six equal blocks, one for each zone


class FindingsLearner(Protocol):
    """What a file in `conf/findings/` builds."""

    @property
    def views(self) -> list[str]:
        """The names of the views that `fit` learns from, with the served view first."""

    def names(self, films: pd.DataFrame, layout: FeatureLayout) -> list[str]:
        """The names of the findings that can be learnt from these films."""

    def fit(
        self, features: np.ndarray, films: pd.DataFrame, layout: FeatureLayout, names: list[str]
    ) -> Findings:
        """A map from features to the findings in `names`. `features` is (views, films, features)."""


class AsExtracted:
    """Passes the features on unchanged, as in the paper, whose features are named pathologies already."""

    @property
    def views(self) -> list[str]:
        return [SERVED]

    def names(self, films: pd.DataFrame, layout: FeatureLayout) -> list[str]:
        return layout.names

    def fit(
        self, features: np.ndarray, films: pd.DataFrame, layout: FeatureLayout, names: list[str]
    ) -> Findings:
        return Findings(np.empty(0), np.empty(0), np.empty(0))
