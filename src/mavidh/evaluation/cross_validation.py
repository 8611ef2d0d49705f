"""Patient-grouped, repeated cross-validation on the training cohort, which chooses models and thresholds."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from mavidh.data.columns import prediction_column, repeat_column
from mavidh.data.splits import patient_folds
from mavidh.training.severity.model import SeverityModel, Targets


@dataclass(frozen=True)
class OutOfFold:
    """Each film as scored by the models that never saw its patient."""

    films: pd.DataFrame
    targets: Targets
    folds: np.ndarray  # (repeats, films): the fold that held each film out
    predictions: dict[str, np.ndarray]  # each (repeats, films): the `score`, and each rating by its column

    def without(self, seen: np.ndarray) -> OutOfFold:
        """With no prediction for the films that the features have `seen`, which no fold can hold out."""
        unseen = {name: np.where(seen, np.nan, values) for name, values in self.predictions.items()}
        return replace(self, predictions=unseen)

    def table(self) -> pd.DataFrame:
        """The films, with their predictions averaged over the repeats; then each repeat's, as `score@0`."""
        column_of = {name: name if name == "score" else prediction_column(name) for name in self.predictions}
        columns = {column_of[name]: values.mean(0) for name, values in self.predictions.items()}
        columns |= {f"fold_{repeat}": folds for repeat, folds in enumerate(self.folds)}
        for name in ("score", *(scale.name for scale in self.targets.scales)):
            for repeat, values in enumerate(self.predictions[name]):
                columns[repeat_column(column_of[name], repeat)] = values
        return self.films.drop(columns="file").join(pd.DataFrame(columns, self.films.index))


def cross_validate(
    model: SeverityModel, films: pd.DataFrame, *, folds: int, repeats: int, seed: int
) -> OutOfFold:
    """The whole model is fitted anew in every fold. Folds are balanced on the task's target."""
    truth = films[model.targets.task.target]
    held_out_by, predictions = np.zeros((repeats, len(films)), int), dict[str, np.ndarray]()
    for repeat, split in enumerate(
        patient_folds(films["patient"], truth, folds=folds, repeats=repeats, seed=seed)
    ):
        for fold, (seen, unseen) in enumerate(split):
            held_out_by[repeat, unseen] = fold
            for name, values in model.fit(films.iloc[seen]).predict(films.iloc[unseen]).items():
                predictions.setdefault(name, np.zeros(held_out_by.shape))[repeat, unseen] = values
    return OutOfFold(films, model.targets, held_out_by, predictions)
