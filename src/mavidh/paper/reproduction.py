"""The paper's analysis, repeated on its authors' features: as published, and with two corrections."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from sklearn.base import clone
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.preprocessing import StandardScaler
from sklearn.tree import plot_tree

from mavidh.data.sources.published import Published
from mavidh.evaluation.analyses.results import cohort_results
from mavidh.evaluation.metrics.out_of_fold import projection_score
from mavidh.evaluation.naming import under
from mavidh.evaluation.report.figures import confusion_matrices, group_boxes
from mavidh.evaluation.report.plotting import panels, save
from mavidh.evaluation.tables import write_table

_THRESHOLD = 0.5


@dataclass(frozen=True)
class Analysis:
    tree: Any
    training: pd.DataFrame  # `label`, and the tree's answers: `fitted` and `held_out`
    validation: pd.DataFrame  # with the regression's `score` and the `tree`'s answer

    def metrics(self, resamples: int) -> dict[str, float]:
        labels, films = self.training["label"], self.validation
        return under("validation", cohort_results(films, _THRESHOLD, resamples).metrics()) | {
            "training_films": len(labels),
            "tree/train_accuracy": self.training["fitted"].eq(labels).mean(),
            "tree/cv_accuracy": self.training["held_out"].eq(labels).mean(),
            "tree/validation_accuracy": films["tree"].eq(films["label"]).mean(),
        }


def reproduce(
    published: Published, tree: Any, regression: Any, folder: Path, resamples: int
) -> dict[str, float]:
    """Draw the figures into `folder`, and give the metrics."""

    def analyse(rows: np.ndarray, *, own_statistics: bool) -> Analysis:
        features, labels = published.training_features[rows], published.training["label"][rows]
        scaler, new = StandardScaler().fit(features), published.validation_features
        seen = scaler.transform(features)
        unseen = StandardScaler().fit_transform(new) if own_statistics else scaler.transform(new)
        fitted = clone(tree).fit(seen, labels)
        # The paper's "leave-two-out": as many unshuffled folds as the smaller class has films.
        held_out = cross_val_predict(tree, seen, labels, cv=StratifiedKFold(labels.value_counts().min()))
        films = published.validation.assign(
            score=clone(regression).fit(seen, labels).predict_proba(unseen)[:, 1],
            tree=fitted.predict(unseen),
            control_projection=projection_score(published.validation),
        )
        return Analysis(
            fitted, labels.to_frame().assign(fitted=fitted.predict(seen), held_out=held_out), films
        )

    everything = np.ones(len(published.training), bool)
    paper = analyse(everything, own_statistics=True)
    corrected = {"training_statistics": analyse(everything, own_statistics=False)}
    metrics = paper.metrics(resamples)
    if "patient" in published.training:
        corrected["leak_free"] = analyse(
            published.training["patient"].isna().to_numpy(), own_statistics=False
        )
        metrics |= {
            "leak/training_films": published.training["patient"].count(),
            "leak/validation_films": published.validation["name"].isin(published.training["name"]).sum(),
            "leak/validation_films_of_training_patients": published.validation["patient"]
            .isin(published.training["patient"])
            .sum(),
        }
    for name, analysis in corrected.items():
        metrics |= under(name, analysis.metrics(resamples))
        write_table(
            analysis.validation.assign(file=analysis.validation["name"])[["file", "score"]],
            folder / f"{name}.csv",
        )
    write_table(
        paper.validation.assign(file=paper.validation["name"])[["file", "score"]], folder / "as_published.csv"
    )
    _draw(paper, corrected, list(published.training_features), folder)
    return metrics


def _draw(paper: Analysis, corrected: dict[str, Analysis], names: list[str], folder: Path) -> None:
    films = paper.validation
    answers = {
        "tree, Cohen (cross-validated)": paper.training.assign(score=paper.training["held_out"]),
        "tree, Hannover": films.assign(score=films["tree"]),
    }
    boxes = {"MAVIDH score, as published": films}
    boxes |= (
        {"BS-Net's Brixia score": films.assign(score=films["peer_bsnet"])} if "peer_bsnet" in films else {}
    )
    boxes |= {f"MAVIDH score, {name.replace('_', ' ')}": each.validation for name, each in corrected.items()}
    save(confusion_matrices(answers, _THRESHOLD), folder / "tree" / "confusion.png")
    save(_tree_figure(paper.tree, names), folder / "tree" / "tree.png")
    save(group_boxes(boxes), folder / "validation" / "groups.png")


def _tree_figure(tree: Any, names: list[str]) -> Figure:
    figure, (axes,) = panels(1, 1, width=10, height=5)
    FigureCanvasAgg(figure)  # which `plot_tree` measures its boxes on
    plot_tree(
        tree,
        feature_names=names,
        class_names=["not ICU", "future ICU"],
        filled=True,
        impurity=False,
        fontsize=9,
        ax=axes,
    )
    axes.set_title("Thresholds are in standard deviations", fontsize=10)
    return figure
