"""Two runs' answers for the same films, set against each other."""

from collections.abc import Callable, Iterator

import pandas as pd

from mavidh.evaluation.metrics.agreement import TOTALS
from mavidh.evaluation.metrics.comparison import Comparison
from mavidh.evaluation.metrics.intervals import repeats, resample
from mavidh.evaluation.metrics.statistics import auroc, mean, over_repeats, spearman


def mismatch(
    films: pd.DataFrame, baseline: pd.DataFrame, refused: tuple[float, float] = (0, 0)
) -> str | None:
    """Why the tables are not of one cohort, if they are not. Each may lack as many films as it `refused`."""
    ours, theirs = _in_common(films, baseline)
    if len(baseline) - len(theirs) > refused[0] or len(films) - len(ours) > refused[1] or ours.empty:
        return f"the cohorts differ ({len(baseline)} and {len(films)} films, {len(ours)} in common)"
    if "label" in ours and (changed := (ours["label"].fillna(-1) != theirs["label"].fillna(-1)).sum()):
        return f"the labels differ ({changed} of {len(ours)} films)"
    return None


def compare_scores(films: pd.DataFrame, baseline: pd.DataFrame) -> Iterator[tuple[str, Comparison]]:
    """Each figure that the films allow, on those that both runs scored."""
    ours, theirs = _in_common(films, baseline)
    scored = ours["score"].notna() & theirs["score"].notna()
    labelled = scored & ours["label"].notna()
    parts = {"AUROC, AP films": ours["projection"] == "AP"}
    parts |= {f"AUROC, {name[7:]} subset": ours[name] for name in ours if name.startswith("subset_")}
    proper = {name: rows & labelled for name, rows in parts.items() if (labelled & ~rows).any()}
    for name, rows in ({"AUROC": labelled} | proper).items():
        if ours["label"][rows].nunique() == 2:
            fewest = ours[rows].groupby("label")["patient"].nunique().min()
            yield name, _compare(auroc, "label", ours[rows], theirs[rows], "score", fewest)
    for rating in TOTALS:
        rows = scored & ours[rating].notna() & ours[rating].eq(theirs[rating])
        column = predicted if (predicted := f"predicted_{rating}") in {*ours} & {*theirs} else "score"
        if ours[rating][rows].nunique() > 1:
            patients = ours["patient"][rows].nunique()
            comparison = _compare(spearman, rating, ours[rows], theirs[rows], column, patients)
            yield f"Spearman, {'score and ' * (column == 'score')}{rating}", comparison


def compare_dice(films: pd.DataFrame, baseline: pd.DataFrame) -> Iterator[tuple[str, Comparison]]:
    ours, theirs = _in_common(films.dropna(subset="dice"), baseline)
    weights = resample(ours["patient"])
    means = (mean(weights, each["dice"].to_numpy()) for each in (ours, theirs))
    yield "Dice", Comparison.of(*means, films=len(ours), patients=ours["patient"].nunique())


def _compare(
    statistic: Callable, truth: str, ours: pd.DataFrame, theirs: pd.DataFrame, column: str, patients: int
) -> Comparison:
    weights = resample(ours["patient"])
    first, second = (
        over_repeats(statistic, weights, ours[truth].to_numpy(), repeats(films, column))
        for films in (ours, theirs)
    )
    return Comparison.of(first, second, films=len(ours), patients=patients)


def _in_common(films: pd.DataFrame, baseline: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Row for row, by content: names and order may change. A film that is listed twice pairs in turn."""
    key = "digest" if "digest" in films else "name"  # a mask set's own hash vouches for its names
    ours, theirs = (each.set_index([key, each.groupby(key).cumcount()]) for each in (films, baseline))
    shared = theirs.index[theirs.index.isin(ours.index)]
    return ours.loc[shared].reset_index(drop=True), theirs.loc[shared].reset_index(drop=True)
