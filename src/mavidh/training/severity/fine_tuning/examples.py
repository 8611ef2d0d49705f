"""Lungs in memory, with whatever is known of each."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from mavidh.imaging.masks import dice
from mavidh.imaging.preprocess import resize
from mavidh.inference.opacity import OPAQUE
from mavidh.training.severity.model import Targets


@dataclass(frozen=True)
class Examples:
    """`films` has a row for each of `layers`: its `patient`, any ratings, and whether it `has_map`."""

    films: pd.DataFrame
    # (films, 3 or 5, n, n) in 8 bits: the picture of the lungs, their mask and their opacity, and perhaps the
    # picture and the mask of a twin, which is an altered copy of the film.
    layers: np.ndarray

    def __getitem__(self, rows: pd.Series) -> Self:
        return type(self)(self.films[rows].reset_index(drop=True), self.layers[rows.to_numpy()])

    def shares(self, targets: Targets) -> np.ndarray:
        """(films, ratings): each of `targets.ratings` as a share of its range, or NaN."""
        lowest, highest = np.array([targets.scale_of[name].ranges[name] for name in targets.ratings]).T
        ratings = self.films.reindex(columns=targets.ratings).to_numpy(float)
        return ((ratings - lowest) / (highest - lowest)).astype(np.float32)

    def measure(self, targets: Targets, ratings: dict[str, np.ndarray], maps: np.ndarray) -> dict[str, float]:
        """How close these predictions are. `maps` are probabilities, (films, m, m).

        `error` is the mean absolute error of every total that is rated, as a share of its scale.
        """
        metrics, errors = {}, []
        for scale in targets.scales:
            truth = self.films.reindex(columns=[scale.name])[scale.name]
            predicted = pd.Series(ratings[scale.name], truth.index)
            errors.append((scale.share(predicted) - scale.share(truth)).abs())
            if truth.nunique() > 1 and predicted[truth.notna()].nunique() > 1:
                metrics[f"{scale.name}_mae"] = (predicted - truth).abs().mean()
                metrics[f"{scale.name}_pearson"] = predicted.corr(truth)
        error = pd.concat(errors).dropna()
        by_patient = error.groupby(self.films["patient"][error.index].to_numpy()).mean()
        metrics |= {"error": error.mean(), "error_standard_error": np.nan_to_num(by_patient.sem())}
        return metrics | self._map_dice(maps)

    def _map_dice(self, maps: np.ndarray) -> dict[str, float]:
        """The mean Dice of `maps`, over the films that have some opacity."""
        overlaps = []
        for row in np.flatnonzero(self.films["has_map"]):
            _, lungs, truth = self.layers[row, :3] > 127
            if truth.any():
                overlaps.append(dice(lungs & (resize(maps[row], len(lungs)) > OPAQUE), truth))
        return {"map_dice": float(np.mean(overlaps))} if overlaps else {}
