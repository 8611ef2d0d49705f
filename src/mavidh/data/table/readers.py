"""Make one row of a film that has a row for each of its readers."""

import re
from collections.abc import Sequence
from dataclasses import replace
from unicodedata import normalize

import numpy as np
import pandas as pd

from mavidh.data.columns import reading_column
from mavidh.data.table.cells import Cells
from mavidh.tasks.scale import Scale


def join_readers(films: pd.DataFrame, cells: Cells, column: str, scales: Sequence[Scale]) -> pd.DataFrame:
    """`films` with each reader's ratings in columns of their own, on the film's first row.

    `column` names the readers. The problems in `cells` move to those rows too, so that the checks can tell
    which film each is about.
    """
    readers = cells.text(column).map(_reader_name)
    # A second row by one reader stays a row of its own, for the checks to report as a repeated picture.
    turn = films.groupby([films["file"], readers]).cumcount()
    first_row = films["row"].groupby([films["file"], turn]).transform("first")
    first_row = first_row.where(films["file"] != "", films["row"])
    if not first_row.duplicated().any():
        return films

    shared = first_row.duplicated(keep=False)
    ratings = [rating for scale in scales for rating in scale.ranges if rating in films]
    for row in films.index[shared & readers.eq("") & films[ratings].notna().any(axis=1)]:
        cells.complain(row, f"{column} is blank, but the film has several rows; name the reader of each")
    readings = {
        reading_column(rating, reader): films[rating].where(readers == reader)
        for rating in ratings
        for reader in sorted(set(readers) - {""})
    }
    plain = {rating: films[rating].where(readers == "") for rating in ratings}
    spread = pd.DataFrame(readings, index=films.index)
    both = {name: films[name].fillna(spread.pop(name)) for name in readings if name in films}
    joined = _join(films.assign(**plain, **both).join(spread), first_row, cells)

    for position, problem in enumerate(cells.problems):
        if problem.row and (first := int(first_row[problem.row])) != problem.row:
            cells.problems[position] = replace(
                problem, row=first, cause=f"in row {problem.row}, {problem.cause}"
            )
    return joined


def _reader_name(cell: str) -> str:
    """`Dr. Lee` and `dr lee` are one reader, and so are `2` and `2.0`."""
    plain = re.sub(r"^(\d+)[.,]0+$", r"\1", normalize("NFKC", cell).casefold())
    return "_".join(re.findall(r"[^\W_]+", plain))


def _join(films: pd.DataFrame, first_row: pd.Series, cells: Cells) -> pd.DataFrame:
    """Any of a film's rows may state what the others leave blank, but no two may disagree."""
    flags = films.select_dtypes(bool).columns
    rows = films.replace("", np.nan).groupby(first_row.to_numpy())
    disagree = rows.nunique().drop(columns=["name", "row", *flags]) > 1
    if films["went_icu"].equals(films["label"]):  # it is a copy where the table has no such column
        disagree["went_icu"] = False
    for row in disagree.index[disagree.any(axis=1)]:
        numbers = ", ".join(map(str, films.index[first_row == row]))
        columns = ", ".join(disagree.columns[disagree.loc[row]])
        cells.complain(row, f"rows {numbers} are readings of one film, but differ in {columns}")
    joined = rows.first().assign(**{flag: rows[flag].any() for flag in flags})
    return joined.fillna(dict.fromkeys(films.select_dtypes(exclude=["number", bool]), ""))
