"""Keep one row for each picture, with all that the rows of its copies say."""

from collections.abc import Container, Iterable, Sequence

import pandas as pd

from mavidh.data.ratings import rating_ranges
from mavidh.tasks.scale import Scale

REPEATED = "a repeated picture"
REPEATED_IN_CONFLICT = "a repeated picture, labelled otherwise than the copy that is kept"
RATED_OTHERWISE = "a repeated picture, rated otherwise than the copy that is kept"

_OF_THE_COPY = (
    "file",
    "name",
    "row",
    "patient",
    "cohort",
    "source",
    "masks",
    "digest",
    "film_digest",
    "published_split",
    "opacities",
    "opacity_digest",
)
_OUTCOMES = ("label", "went_icu")


def without_repeats(
    films: pd.DataFrame,
    duplicates: Iterable[tuple[int, int]],
    *,
    preferred: Container[int] = (),
    scales: Sequence[Scale] = (),
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """(kept, dropped). The first copy stays, and takes from the others whatever it does not know.

    `duplicates` are pairs of index values; those that `films` lacks only link other copies. A `preferred`
    row stays before an earlier one. Nothing of a scale is taken from a copy that has another total on it.
    """
    copies_of: dict[int, set[int]] = {}
    for pair in duplicates:
        copies = set(pair).union(*(copies_of.get(row, ()) for row in pair))
        copies_of |= dict.fromkeys(copies, copies)

    kept, evidence, match = films.copy(), {}, {}
    for row in films.index.intersection(list(copies_of)).sort_values():
        first = min(copies_of[row].intersection(films.index), key=lambda copy: (copy not in preferred, copy))
        if first == row:
            continue
        disputed = [scale for scale in scales if _differs(films.loc[row], kept.loc[first], scale.name)]
        skipped = [*_OF_THE_COPY, *(column for scale in disputed for column in rating_ranges(scale, films))]
        for column in films.columns.difference(skipped):
            if _says_nothing(kept[column]).loc[first]:
                kept.loc[first, column] = films.loc[row, column]
        if any(_differs(films.loc[row], kept.loc[first], column) for column in _OUTCOMES):
            evidence[row] = REPEATED_IN_CONFLICT
        else:
            evidence[row] = RATED_OTHERWISE if disputed else REPEATED
        match[row] = films["name"][first]
    dropped = films.loc[list(evidence)].assign(evidence=list(evidence.values()), match=list(match.values()))
    return kept.drop(index=dropped.index), dropped


def _differs(copy: pd.Series, kept: pd.Series, column: str) -> bool:
    return pd.notna(copy.get(column)) and pd.notna(kept.get(column)) and copy[column] != kept[column]


def _says_nothing(column: pd.Series) -> pd.Series:
    return ~column if column.dtype == bool else column.isna() | column.eq("")
