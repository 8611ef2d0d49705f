"""Two runs' answers for the same films, set against each other."""

from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd

from mavidh.data.columns import Columns, prediction_column
from mavidh.evaluation.metrics.comparison import Comparison, compare
from mavidh.evaluation.metrics.intervals import known, resample, values
from mavidh.evaluation.metrics.statistics import auroc, kappa, mae, mean, spearman
from mavidh.tasks.scale import Scale, known_scales


def mismatch(
    films: pd.DataFrame,
    baseline: pd.DataFrame,
    refused: tuple[float, float] = (0, 0),
    scales: Iterable[Scale] = (),
) -> str | None:
    """Why the tables are not of one cohort, if they are not. Each may lack as many films as it `refused`.

    Labels are checked if both tables have any. Ratings are checked on the films that both rate: those on the
    built-in scales and on `scales`, and any that either run predicts.
    """
    ours, theirs = _in_common(films, baseline)
    if len(baseline) - len(theirs) > refused[0] or len(films) - len(ours) > refused[1] or ours.empty:
        return f"the cohorts differ ({len(baseline)} and {len(films)} films, {len(ours)} in common)"
    labelled = known(ours, "label").any() and known(theirs, "label").any()
    if labelled and (changed := _differ(ours, theirs, "label").sum()):
        return f"the labels differ ({changed} of {len(ours)} films)"
    predicted = Columns.of([*ours, *theirs]).predictions
    for rating in (*(scale.name for scale in known_scales(scales)), *predicted):
        if changed := (known(ours, rating) & known(theirs, rating) & _differ(ours, theirs, rating)).sum():
            return f"the ratings of {rating} differ ({changed} of {len(ours)} films)"
    return None


def compare_scores(
    films: pd.DataFrame, baseline: pd.DataFrame, scales: Iterable[Scale] = ()
) -> Iterator[tuple[str, Comparison]]:
    """Each figure that the films allow, by its title, on those that both runs scored.

    Ratings on `scales` and on the built-in ones are compared. Unless both runs predict a rating, their
    scores are ranked against it.
    """
    ours, theirs = _in_common(films, baseline)
    ratings = (figure for scale in known_scales(scales) for figure in _on_rating(ours, theirs, scale.name))
    for name, comparison in (*_on_labels(ours, theirs), *ratings):
        if comparison.difference.defined:
            yield name, comparison


def compare_dice(films: pd.DataFrame, baseline: pd.DataFrame) -> Iterator[tuple[str, Comparison]]:
    ours, theirs = _in_common(films.dropna(subset="dice"), baseline)
    weights = resample(ours["patient"])
    means = (mean(weights, table["dice"].to_numpy()) for table in (ours, theirs))
    yield "Dice", Comparison.of(*means, films=len(ours), patients=ours["patient"].nunique())


def _on_labels(ours: pd.DataFrame, theirs: pd.DataFrame) -> Iterator[tuple[str, Comparison]]:
    labelled = known(ours, "label", "score") & known(theirs, "label", "score")
    parts = {"AUROC, AP films": ours["projection"] == "AP"}
    parts |= {f"AUROC, {name} subset": ours[column] for name, column in Columns.of(ours).subsets.items()}
    proper = {
        name: labelled & rows.to_numpy(bool) for name, rows in parts.items() if (labelled & ~rows).any()
    }
    for name, rows in ({"AUROC": labelled} | proper).items():
        yield name, compare(auroc, "label", (ours, "score"), (theirs, "score"), rows=rows)


def _on_rating(ours: pd.DataFrame, theirs: pd.DataFrame, rating: str) -> Iterator[tuple[str, Comparison]]:
    rows, column = known(ours, rating) & ~_differ(ours, theirs, rating), prediction_column(rating)
    statistics = {"Spearman,": spearman, "MAE,": mae, "Weighted kappa,": kappa}
    if column not in ours or column not in theirs:
        column, statistics = "score", {"Spearman, score and": spearman}
    if rows.any():
        for name, statistic in statistics.items():
            yield f"{name} {rating}", compare(statistic, rating, (ours, column), (theirs, column), rows=rows)


def _differ(ours: pd.DataFrame, theirs: pd.DataFrame, column: str) -> np.ndarray:
    """Not exactly, since a mean of readers depends on the order in which it was added up."""
    return ~np.isclose(values(ours, column), values(theirs, column), equal_nan=True)


def _in_common(films: pd.DataFrame, baseline: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Row for row, by content: names and order may change. A film that is listed twice pairs in turn."""
    key = "digest" if "digest" in films else "name"  # a mask set's own hash vouches for its names
    ours, theirs = (table.set_index([key, table.groupby(key).cumcount()]) for table in (films, baseline))
    shared = theirs.index[theirs.index.isin(ours.index)]
    return ours.loc[shared].reset_index(drop=True), theirs.loc[shared].reset_index(drop=True)
