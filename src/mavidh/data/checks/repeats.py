"""Keep one row for each picture, with all that the rows of its copies say."""

from collections.abc import Iterable

import pandas as pd

REPEATED = "a repeated picture"
REPEATED_IN_CONFLICT = "a repeated picture, labelled otherwise than the copy that is kept"

_OF_THE_COPY = ("file", "name", "row", "patient", "source", "masks", "digest", "film_digest")
_OUTCOMES = ("label", "went_icu")


def without_repeats(
    films: pd.DataFrame, duplicates: Iterable[tuple[int, int]]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """(kept, dropped). The first copy stays, and takes from the others whatever it does not know.

    `duplicates` are pairs of index values; those that `films` lacks only link other copies.
    """
    copies_of: dict[int, set[int]] = {}
    for pair in duplicates:
        copies = set(pair).union(*(copies_of.get(row, ()) for row in pair))
        copies_of |= dict.fromkeys(copies, copies)

    kept, evidence, match = films.copy(), {}, {}
    for row in films.index.intersection(list(copies_of)).sort_values():
        if (first := min(copies_of[row].intersection(films.index))) == row:
            continue
        for column in films.columns.difference(_OF_THE_COPY):
            if _says_nothing(kept[column]).loc[first]:
                kept.loc[first, column] = films.loc[row, column]
        conflict = any(
            pd.notna(films.loc[row, column]) and films.loc[row, column] != kept.loc[first, column]
            for column in films.columns.intersection(_OUTCOMES)
        )
        evidence[row], match[row] = REPEATED_IN_CONFLICT if conflict else REPEATED, films["name"][first]
    dropped = films.loc[list(evidence)].assign(evidence=list(evidence.values()), match=list(match.values()))
    return kept.drop(index=dropped.index), dropped


def _says_nothing(column: pd.Series) -> pd.Series:
    return ~column if column.dtype == bool else column.isna() | column.eq("")
