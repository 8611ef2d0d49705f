"""A cohort: one row a film, with the same columns whatever its source."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from mavidh.data.problems import Problem
from mavidh.data.ratings import class_key, class_numbers, complete_ratings, rating_ranges
from mavidh.tasks.scale import Scale, known_scales

#: The columns of every cohort, each with the value that stands for "unknown".
COLUMNS: dict[str, str | int | float] = {
    "file": "",
    "name": "",
    "row": 0,
    "patient": "",
    "label": np.nan,
    "went_icu": np.nan,
    "day": np.nan,
    "projection": "",
    "sex": "",
    "icu_admission": np.nan,
    "icu_release": np.nan,
}


@dataclass(frozen=True, eq=False)
class Cohort:
    """Films and what is known about them.

    `films` is given a fresh index and every column of `COLUMNS`; ratings and `lab_*`, `peer_*` and `subset_*`
    columns may follow. `icu_admission` and `icu_release` are days from the film to the event, negative when
    the event came first. A `builtin` cohort is public data, whose known overlaps are mended and not refused.

    `scales` takes any that are not built in, and ends up with all on which some film is rated. Each of those
    has its total column, added up from regions or averaged over readers where it must be. Ordered classes
    are numbers from 0. A column of ratings that is empty is removed.

    `problems` are the cells that could not be read; the checks report them with everything else.
    `passed_over` are the source's rows that are no frontal radiographs, and so are not among the films.
    `unread` are its columns that were not read, and `notes` are sentences that tell the user of such things.
    With `skip_unusable`, as in public data, unusable and repeated films are left out and not refused. The
    first training cohort's holds for the mask set too. `split_from` is set by `split_cohort`, to the name of
    the cohort that this is a part of.
    """

    name: str
    films: pd.DataFrame
    builtin: bool = False
    problems: tuple[Problem, ...] = ()
    passed_over: tuple[Problem, ...] = ()
    skip_unusable: bool = False
    scales: tuple[Scale, ...] = ()
    notes: tuple[str, ...] = ()
    unread: tuple[str, ...] = ()
    split_from: str = ""

    def __post_init__(self) -> None:
        films = self.films.reset_index(drop=True)
        for column, unknown in COLUMNS.items():
            values = films[column] if column in films else pd.Series(unknown, index=films.index)
            films[column] = values.fillna(unknown).astype(type(unknown))

        scales = []
        for scale in known_scales(self.scales):
            ranges = rating_ranges(scale, films)
            if not (scale.reserved or scale in self.scales or _hold_ratings(films, ranges)):
                continue
            for column in ranges:
                films[column] = self._numbers(films, column, scale)
            films = films.drop(columns=[column for column in ranges if films[column].isna().all()])
            if rating_ranges(scale, films):
                films = complete_ratings(scale, films)
                scales.append(scale)
        further = [column for column in films if column not in COLUMNS]
        object.__setattr__(self, "films", films[[*COLUMNS, *further]])
        object.__setattr__(self, "scales", tuple(scales))

    def _numbers(self, films: pd.DataFrame, column: str, scale: Scale) -> pd.Series:
        """A user's own loader may give classes by name. Any other text becomes a problem."""
        cells = films[column]
        if pd.api.types.is_numeric_dtype(cells):
            return cells.astype(float)
        keys = cells.map(lambda cell: "" if pd.isna(cell) else class_key(str(cell)))
        numbers = keys.map(class_numbers(scale)).astype(float).fillna(pd.to_numeric(keys, errors="coerce"))
        unreadable = films.loc[numbers.isna() & keys.ne(""), [column, "row", "name"]]
        problems = [
            Problem(self.name, f"{column} is {cell!r}, which is not on its scale", row or None, name)
            for cell, row, name in unreadable.itertuples(index=False, name=None)
        ]
        object.__setattr__(self, "problems", (*self.problems, *problems))
        return numbers


def _hold_ratings(films: pd.DataFrame, ranges: dict[str, tuple[float, float]]) -> bool:
    """A loader may have another use for a name such as `severity`, and then its column is left alone."""
    return all(
        films[column].dtype.kind in "iuf" and films[column].dropna().between(*bounds).all()
        for column, bounds in ranges.items()
    )
