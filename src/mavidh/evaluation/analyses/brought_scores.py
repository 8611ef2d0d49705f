"""Scores that a user brings in a table, matched to a cohort's films."""

import os
from collections import Counter
from pathlib import Path, PurePosixPath
from unicodedata import normalize

import numpy as np
import pandas as pd

from mavidh.data.problems import DataError
from mavidh.data.table.cells import Cells
from mavidh.data.table.spreadsheet import read_table
from mavidh.errors import MavidhError


def brought_scores(csv: str | Path, films: pd.DataFrame) -> pd.Series:
    """A score for each film, NaN where the table has none. Rows of other films are passed over.

    A `file` is the cohort's own name for a film, or a path to it from the table or from here. Failing those,
    it may end in a file name that only one film has, and that no other row gives.
    """
    path = Path(csv).expanduser()
    cells = Cells(read_table(path, required=["file", "score"]), source=path.name, names="file")
    scores, written = cells.numbers("score"), cells.text("file").map(_spelling)
    if cells.problems:
        raise DataError(cells.problems)

    by_name = dict(zip(films["name"].map(_spelling), films.index, strict=True))
    by_path = dict(zip(films["file"].map(_real), films.index, strict=True))
    by_ending = _unambiguous(films["file"].map(_spelling))
    film_of = written.map(by_name).astype(float)
    for folder in (path.parent, Path()):
        film_of = film_of.fillna(written.map(lambda file, at=folder: by_path.get(_real(at / file), np.nan)))
    sole = _unambiguous(written.drop_duplicates())
    film_of = film_of.fillna(
        written.map(_ending).map(lambda ending: by_ending.get(ending, np.nan) if ending in sole else np.nan)
    )

    matched = scores.groupby(film_of)
    if len(clashes := matched.nunique().loc[lambda counts: counts > 1]):
        raise MavidhError(f"{path} gives {films['name'][clashes.index[0]]} more than one score.")
    if not matched.count().sum():
        raise MavidhError(f"{path} scores none of the validation films, such as {films['name'].iloc[0]}.")
    return matched.first().reindex(films.index)


def _spelling(file: str) -> str:
    """Windows writes other separators, and macOS other accents."""
    return normalize("NFC", file.replace("\\", "/"))


def _real(file: str | Path) -> str:
    return _spelling(os.path.realpath(file))


def _ending(file: str) -> str:
    return PurePosixPath(file).name


def _unambiguous(files: pd.Series) -> dict[str, int]:
    endings = files.map(_ending)
    counts = Counter(endings)
    return {ending: row for row, ending in endings.items() if counts[ending] == 1}
