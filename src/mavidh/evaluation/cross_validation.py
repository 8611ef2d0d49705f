"""Patient-grouped, repeated cross-validation on the training cohort, which chooses models and thresholds."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from mavidh.data.cohort import ZONES
from mavidh.data.splits import patient_folds
from mavidh.evaluation.metrics.statistics import auroc, average_precision, over_repeats, spearman
from mavidh.training.severity.recipe import Recipe

_SMALL_TABLE = 5e6  # values: about a thousand films of the study


@dataclass(frozen=True)
class OutOfFold:
    """Each film as scored by the models that never saw its patient."""

    films: pd.DataFrame
    folds: np.ndarray  # (repeats, films): the fold that held each film out
    scores: np.ndarray  # (repeats, films)
    ratings: dict[str, np.ndarray]  # each (repeats, films), by the column of `films` that it predicts

    def threshold(self) -> float:
        """The one with the best sum of sensitivity and specificity, half-way to the next lower score."""
        labels, scores = self._known("label", self.scores)
        levels, place = np.unique(-scores, return_inverse=True)
        gain = np.tile(labels / labels.sum() - (1 - labels) / (1 - labels).sum(), len(scores))
        best = np.bincount(place.ravel(), gain).cumsum().round(9).argmax()
        return float(-levels[best : best + 2].mean())

    def metrics(self) -> dict[str, float]:
        """Each is computed on all the films of a repeat, then averaged over the repeats."""
        labels, scores = self._known("label", self.scores)
        labelled = self.films.loc[self.films["label"].notna(), ["patient", "projection"]]
        everyone, bedside = np.ones((1, len(labels))), labelled["projection"].eq("AP").to_numpy(float)[None]
        metrics = {
            "films": len(labels),
            "patients": labelled["patient"].nunique(),
            "auroc": over_repeats(auroc, everyone, labels, scores)[0],
            "auroc_standard_error": self._standard_error(),
            "ap_films/auroc": over_repeats(auroc, bedside, labels, scores)[0],
            "projection_auroc": auroc(everyone, labels, projection_score(labelled))[0],
            "average_precision": over_repeats(average_precision, everyone, labels, scores)[0],
            "brier": np.mean((scores - labels) ** 2),
            "accuracy": np.mean((scores >= self.threshold()) == labels),
        }
        for name, predicted in self._totals().items():
            truth, predicted = self._known("brixia" if name == "score" else name, predicted)
            if len(truth) > 2:
                prefix, rated = "score_brixia" if name == "score" else name, np.ones((1, len(truth)))
                metrics[f"{prefix}_spearman"] = over_repeats(spearman, rated, truth, predicted)[0]
                if name != "score":
                    metrics[f"{name}_mae"] = np.abs(predicted - truth).mean()
        return {f"cv/{name}": float(value) for name, value in metrics.items() if np.isfinite(value)}

    def table(self) -> pd.DataFrame:
        """The films, with their predictions averaged over the repeats; then each repeat's, as `score@0`."""
        columns = {"score": self.scores.mean(0)}
        columns |= {f"predicted_{name}": values.mean(0) for name, values in self.ratings.items()}
        columns |= {f"fold_{repeat}": each for repeat, each in enumerate(self.folds)}
        for name, values in self._totals().items():
            prefix = name if name == "score" else f"predicted_{name}"
            columns |= {f"{prefix}@{repeat}": each for repeat, each in enumerate(values)}
        return self.films.drop(columns="file").join(pd.DataFrame(columns, self.films.index))

    def _totals(self) -> dict[str, np.ndarray]:
        return {"score": self.scores} | {
            name: each for name, each in self.ratings.items() if name not in ZONES
        }

    def _known(self, column: str, predicted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        known = self.films[column].notna().to_numpy()
        return self.films[column].to_numpy()[known], predicted[:, known]

    def _standard_error(self) -> float:
        """From the spread between folds. Repeats reuse the same films, so they do not shrink it."""
        labels, scores = self._known("label", self.scores)
        folds, numbers = self._known("label", self.folds)[1], np.arange(self.folds.max() + 1)[:, None]
        aurocs = [
            auroc(1.0 * (each == numbers), labels, row) for each, row in zip(folds, scores, strict=True)
        ]
        return float(pd.Series(np.concatenate(aurocs)).std() / np.sqrt(len(numbers)))


def projection_score(films: pd.DataFrame) -> pd.Series:
    """Sick patients get bedside AP films, so this scores well without seeing any lungs."""
    return films["projection"].map({"AP": 1.0, "PA": 0.0}).astype(float).fillna(0.5)


def cross_validate(
    recipe: Recipe, features: np.ndarray, films: pd.DataFrame, *, folds: int, repeats: int, seed: int
) -> OutOfFold:
    """`features` is (views, films, features). The whole recipe is refitted in every fold."""
    names = recipe.names
    rated = [name for name in names if name in films]
    held_out_by, scores = np.zeros((repeats, len(films)), int), np.zeros((repeats, len(films)))
    ratings = {name: np.zeros((repeats, len(films))) for name in rated}
    splits = patient_folds(films["patient"], films["label"], folds=folds, repeats=repeats, seed=seed)
    # On small tables, NumPy's and SciPy's idle threads spin and take the cores from each other.
    with threadpool_limits(1 if features.size < _SMALL_TABLE else None, "blas"):
        for repeat, split in enumerate(splits):
            for fold, (seen, unseen) in enumerate(split):
                fitted = recipe.fit(features[:, seen], films.iloc[seen])
                held_out_by[repeat, unseen], scores[repeat, unseen] = fold, fitted.score(features[0, unseen])
                findings = fitted.findings(features[0, unseen])
                for name in rated:
                    ratings[name][repeat, unseen] = findings[:, names.index(name)]
    if set(ZONES) <= set(ratings):
        ratings["brixia"] = np.sum([ratings[zone] for zone in ZONES], axis=0)
    return OutOfFold(films, held_out_by, scores, ratings)
