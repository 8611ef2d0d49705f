"""A scale's columns in a table of films, and the ratings that follow from those that are given."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from mavidh.data.columns import Columns, reading_column
from mavidh.tasks.scale import Scale


def rating_ranges(scale: Scale, header: Iterable[str]) -> dict[str, tuple[float, float]]:
    """The scale's columns that `header` has, each with its range.

    Whatever a rating is worked out from comes before it: a reader's before the mean, regions before a total.
    """
    header = list(header)
    readings = Columns.of(header).readings
    ranges = {
        column: bounds
        for rating, bounds in scale.ranges.items()
        for column in readings.get(rating, {}).values()
    }
    return {column: bounds for column, bounds in (ranges | scale.ranges).items() if column in header}


def by_reader(scale: Scale, films: pd.DataFrame) -> dict[str, dict[str, str]]:
    """For each reader, the column of each of the scale's ratings, whether or not `films` has it."""
    readings = Columns.of(films).readings
    readers = dict.fromkeys(reader for rating in scale.ranges for reader in readings.get(rating, {}))
    return {reader: {rating: reading_column(rating, reader) for rating in scale.ranges} for reader in readers}


def ratings_in(films: pd.DataFrame, columns: dict[str, str]) -> pd.DataFrame:
    """One reader's `columns`, named by their ratings. One that `films` lacks is NaN."""
    return films.reindex(columns=list(columns.values())).set_axis(list(columns), axis=1)


def complete_ratings(scale: Scale, films: pd.DataFrame) -> pd.DataFrame:
    """`films` with the scale's total column, each reader's total, and each rating as its readers' mean.

    A total that is not given is added up where every region is rated. It is never taken from some of them.
    """
    films = films.copy()
    readers = by_reader(scale, films)
    for columns in readers.values():
        if (total := _total(scale, ratings_in(films, columns))).notna().any():
            films[columns[scale.name]] = total
    for rating in scale.ranges:
        if readings := [columns[rating] for columns in readers.values() if columns[rating] in films]:
            films[rating] = films[readings].mean(axis=1).fillna(films.get(rating, np.nan))
    films[scale.name] = _total(scale, films.reindex(columns=list(scale.ranges)))
    return films


def _total(scale: Scale, ratings: pd.DataFrame) -> pd.Series:
    return ratings[scale.name].fillna(scale.add_up(ratings)) if scale.regions else ratings[scale.name]


def class_key(name: str) -> str:
    """`Very  Severe` and `very severe` name one class."""
    return " ".join(name.casefold().split())


def class_numbers(scale: Scale) -> dict[str, float]:
    """Each class's rating, by its `class_key`."""
    return {class_key(name): float(number) for number, name in enumerate(scale.classes)}
