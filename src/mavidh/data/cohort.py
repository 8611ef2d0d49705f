"""A cohort: one row a film, with the same columns whatever its source."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from mavidh.data.problems import Problem

#: Brixia's zones: A to C down the patient's right lung, D to F down the left.
ZONES = ("brixia_a", "brixia_b", "brixia_c", "brixia_d", "brixia_e", "brixia_f")

#: Each finding that radiologists rate, with the top of its scale. Every scale starts at 0.
FINDINGS: dict[str, float] = {**dict.fromkeys(ZONES, 3.0), "extent": 8.0, "opacity": 6.0}

#: The findings and the Brixia total.
RATINGS: dict[str, float] = {**FINDINGS, "brixia": 18.0}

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
    **dict.fromkeys(RATINGS, np.nan),
}


@dataclass(frozen=True, eq=False)
class Cohort:
    """Films and what is known about them.

    `films` is given a fresh index and every column of `COLUMNS`; `lab_*`, `peer_*` and `subset_*` columns
    may follow. `icu_admission` and `icu_release` are days from the film to the event, negative when the
    event came first. A `builtin` cohort is public data, whose known overlaps are mended and not refused.
    `problems` are the cells that could not be read; the checks report them with everything else.
    `passed_over` are the source's rows that are no frontal radiographs, and so are not among the films.
    With `skip_unusable`, as in public data, unusable and repeated films are left out and not refused. The
    training cohort's holds for the mask set too.
    """

    name: str
    films: pd.DataFrame
    builtin: bool = False
    problems: tuple[Problem, ...] = ()
    passed_over: tuple[Problem, ...] = ()
    skip_unusable: bool = False

    def __post_init__(self) -> None:
        films = self.films.reset_index(drop=True)
        for column, unknown in COLUMNS.items():
            values = films[column] if column in films else pd.Series(unknown, index=films.index)
            films[column] = values.fillna(unknown).astype(type(unknown))
        further = [column for column in films if column not in COLUMNS]
        object.__setattr__(self, "films", films[[*COLUMNS, *further]])
