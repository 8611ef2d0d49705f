"""Ratings in one row that cannot all be right, allowing for how they were rounded."""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from mavidh.data.ratings import by_reader, complete_ratings, ratings_in
from mavidh.tasks.scale import Scale

# Beyond this, a number is taken as written in full.
_MOST_DECIMALS = 4


def contradictions(
    scale: Scale, ratings: pd.DataFrame, theirs: Mapping[str, str]
) -> Iterator[tuple[int, str]]:
    """Each row's index and what is wrong. `theirs` gives the table's names for the columns of `ratings`."""
    readers = by_reader(scale, ratings)
    for columns in ({rating: rating for rating in scale.ranges}, *readers.values()):
        if scale.regions and columns[scale.name] in ratings:
            yield from _against_regions(scale, ratings_in(ratings, columns), theirs[columns[scale.name]])

    given = [rating for rating in scale.ranges if rating in ratings]
    means = complete_ratings(scale, ratings.drop(columns=given))
    for rating in (rating for rating in given if rating in means):
        stated, mean = ratings[rating], means[rating]
        for row in ratings.index[(stated - mean).abs() > _rounding(stated) + 1e-9]:
            found = f"{theirs[rating]} is {stated[row]:g}, but its readers' mean is {mean[row]:g}"
            yield row, f"{found}; correct it, or call the column {rating}_reader_NAME if it is a reading too"


def _against_regions(scale: Scale, ratings: pd.DataFrame, name: str) -> Iterator[tuple[int, str]]:
    total, regions = ratings[scale.name], ratings[scale.region_columns]
    # A region that is not rated may be anything on its scale.
    least, most = (scale.add_up(regions.fillna(bound)) for bound in (scale.low, scale.high))
    slack = _rounding(total) + _rounding(regions) * scale.region_weight * len(scale.regions)
    # Whole numbers throughout are a reader's own, and only a mean of them can have been rounded.
    if _rounding(total) == _rounding(regions) == 0.5:
        slack = 0.5 if scale.adds_up == "mean" else 0
    for row in ratings.index[(total < least - slack - 1e-9) | (total > most + slack + 1e-9)]:
        added = f"{least[row]:g}" if least[row] == most[row] else f"between {least[row]:g} and {most[row]:g}"
        if regions.loc[row].notna().any():
            yield row, f"{name} is {total[row]:g}, but its regions give {added}"


def _rounding(ratings: pd.Series | pd.DataFrame) -> float:
    """The most that rounding can have moved these numbers: half a unit in the last place that any uses."""
    values = ratings.to_numpy(dtype=float)
    values = values[np.isfinite(values)]
    exact = (places for places in range(_MOST_DECIMALS) if np.allclose(values, values.round(places), rtol=0))
    return 0.5 / 10 ** next(exact, _MOST_DECIMALS)
