"""Patient-grouped, repeated cross-validation on the training cohort, which chooses models and thresholds."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.stats import spearmanr
from sklearn.metrics import average_precision_score, brier_score_loss, roc_auc_score, roc_curve

from mavidh.data.cohort import ZONES
from mavidh.data.splits import patient_folds
from mavidh.training.recipe import Recipe


@dataclass(frozen=True)
class OutOfFold:
    """Each film as scored by the models that never saw its patient."""

    films: pd.DataFrame
    folds: np.ndarray  # (repeats, films): the fold that held each film out
    scores: np.ndarray  # (repeats, films)
    ratings: dict[
        str, np.ndarray
    ]  # predicted, each (repeats, films), by the column of `films` that it predicts

    def threshold(self) -> float:
        """The one with the best sum of sensitivity and specificity, half-way to the next lower score."""
        labels, scores = self._known("label", self.scores)
        false, true, cuts = roc_curve(np.tile(labels, len(scores)), scores.ravel(), drop_intermediate=False)
        best = 1 + np.argmax((true - false)[1:])
        return float(cuts[best : best + 2].mean())

    def metrics(self) -> dict[str, float]:
        """Each is computed on all the films of a repeat, then averaged over the repeats."""
        labels, scores = self._known("label", self.scores)
        metrics = {"films": len(labels), "patients": self.films.dropna(subset="label")["patient"].nunique()}
        measures = {
            "auroc": roc_auc_score,
            "average_precision": average_precision_score,
            "brier": brier_score_loss,
        }
        metrics |= {
            name: np.mean([measure(labels, each) for each in scores]) for name, measure in measures.items()
        }
        metrics["auroc_standard_error"] = self._standard_error()
        metrics["accuracy"] = np.mean((scores >= self.threshold()) == labels)
        metrics["projection_auroc"] = roc_auc_score(
            labels, projection_score(self.films.dropna(subset="label"))
        )
        for name, predicted in (self.ratings | {"score": self.scores}).items():
            truth, predicted = self._known("brixia" if name == "score" else name, predicted)
            if len(truth) > 2 and name not in ZONES:
                prefix = "score_brixia" if name == "score" else name
                metrics[f"{prefix}_spearman"] = np.mean([spearmanr(truth, each)[0] for each in predicted])
                if name != "score":
                    metrics[f"{name}_mae"] = np.abs(predicted - truth).mean()
        return {f"cv/{name}": float(value) for name, value in metrics.items()}

    def table(self) -> pd.DataFrame:
        """The films, with their predictions averaged over the repeats and their fold in each."""
        predicted = {f"predicted_{name}": values.mean(0) for name, values in self.ratings.items()}
        folds = {f"fold_{repeat}": each for repeat, each in enumerate(self.folds)}
        return self.films.drop(columns="file").assign(score=self.scores.mean(0), **predicted, **folds)

    def _known(self, column: str, predicted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        known = self.films[column].notna().to_numpy()
        return self.films[column].to_numpy()[known], predicted[:, known]

    def _standard_error(self) -> float:
        """From the spread between folds. Repeats reuse the same films, so they do not shrink it."""
        labels, scores = self._known("label", self.scores)
        folds = self._known("label", self.folds)[1]
        parts = [
            (labels[each == fold], row[each == fold])
            for each, row in zip(folds, scores, strict=True)
            for fold in set(each)
        ]
        aurocs = [roc_auc_score(*part) for part in parts if len(set(part[0])) == 2]
        return float(np.std(aurocs, ddof=1) / np.sqrt(self.folds.max() + 1))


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
