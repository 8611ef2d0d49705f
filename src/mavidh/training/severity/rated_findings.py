"""Named findings, learnt from radiologists' ratings by ridge regression."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from sklearn.linear_model import LinearRegression, Ridge

from mavidh.data.cohort import FINDINGS, ZONES
from mavidh.errors import MavidhError
from mavidh.inference.head import Findings
from mavidh.training.severity.findings import AsExtracted, FeatureLayout
from mavidh.training.severity.views import SERVED

_MIRRORED_ZONES = [3, 4, 5, 0, 1, 2]


@dataclass(frozen=True)
class RatedFindings:
    """The six Brixia zones, extent and opacity: those of them that the cohort has ratings for.

    A cohort with no ratings at all is scored from the extractor's features, as they are.

    `penalty` is per rated example, on features whose variances sum to one. With `mirror`, each film's
    mirror image is a second example.
    """

    penalty: float
    mirror: bool

    @property
    def views(self) -> list[str]:
        return [SERVED, "mirrored"] if self.mirror else [SERVED]

    def names(self, films: pd.DataFrame, layout: FeatureLayout) -> list[str]:
        return _rated(films) or AsExtracted().names(films, layout)

    def fit(
        self, features: np.ndarray, films: pd.DataFrame, layout: FeatureLayout, names: list[str]
    ) -> Findings:
        if not FINDINGS.keys() & set(names):
            return AsExtracted().fit(features, films, layout, names)
        if missing := set(names) - set(_rated(films)):
            raise MavidhError(
                f"Too few patients have {min(missing)}: add ratings, or use findings=extracted."
            )
        features = features.astype(np.float64)
        maps = []  # for each finding: its weight on every feature, then its bias
        if ZONES[0] in names:
            rated = films[list(ZONES)].notna().all(axis=1).to_numpy()
            ratings = films.loc[rated, list(ZONES)].to_numpy()
            by_view = np.stack([ratings, ratings[:, _MIRRORED_ZONES]][: len(features)])
            maps += list((self._shared_head if layout.by_zone else self._ridge)(features[:, rated], by_view))
        total = np.sum(maps, axis=0) if maps else None
        for name in names[len(maps) :]:
            rated = films[name].notna().to_numpy()
            ratings = np.tile(films.loc[rated, name].to_numpy()[:, None], (len(features), 1, 1))
            if total is None:
                maps += list(self._ridge(features[:, rated], ratings))
            else:
                maps.append(_rescale(total, features[:, rated], ratings))
        table = np.array(maps, np.float32)
        return Findings(
            table[:, :-1].T, table[:, -1], np.array([FINDINGS[name] for name in names], np.float32)
        )

    def _ridge(self, features: np.ndarray, ratings: np.ndarray) -> np.ndarray:
        rows = _rows(features)
        model = Ridge(self.penalty * len(rows) * rows.var(0).sum()).fit(rows, _rows(ratings))
        return np.column_stack([np.atleast_2d(model.coef_), model.intercept_])

    def _shared_head(self, features: np.ndarray, ratings: np.ndarray) -> np.ndarray:
        """One model for all zones, which has six times the examples. It reads a zone and the mean of all."""
        zones = features.reshape(*ratings.shape, -1)
        inputs = np.concatenate([zones, np.broadcast_to(zones.mean(2, keepdims=True), zones.shape)], -1)
        # Centring zone by zone gives each its own bias.
        centres, mean_ratings = inputs.mean((0, 1)), ratings.mean((0, 1))
        weights = self._ridge(inputs - centres, (ratings - mean_ratings)[..., None])[0, :-1]
        own, shared = np.split(weights, 2)
        return np.column_stack(
            [np.kron(np.eye(6), own) + np.tile(shared / 6, 6), mean_ratings - centres @ weights]
        )


def _rated(films: pd.DataFrame) -> list[str]:
    zones = list(ZONES) if films[list(ZONES)].notna().all(axis=1).any() else []
    return zones + [name for name in FINDINGS if name not in ZONES and films[name].notna().any()]


def _rescale(total: np.ndarray, features: np.ndarray, ratings: np.ndarray) -> np.ndarray:
    """Predict a rating linearly from the Brixia total. On so few films, a model of its own is no better."""
    line = LinearRegression().fit(_rows(features) @ total[:-1, None], ratings.ravel())
    return np.append(total[:-1] * line.coef_, line.intercept_)


def _rows(array: np.ndarray) -> np.ndarray:
    return array.reshape(-1, array.shape[-1])
