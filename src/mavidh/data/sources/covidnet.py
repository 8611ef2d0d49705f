"""The COVID-Net team's ratings of Cohen's films (Wong et al.), some of which are Hannover's."""

from dataclasses import replace
from pathlib import Path

import pandas as pd

from mavidh.data.cohort import Cohort
from mavidh.data.problems import Problem
from mavidh.data.sources.layout import absent_ratings_note
from mavidh.data.table.cells import Cells
from mavidh.data.table.spreadsheet import read_table

# Its opacity runs to 4 in each lung, as RALO's does.
_COLUMNS = {"extent": "Geographic", "ralo_opacity": "Opacity"}


def with_covidnet_ratings(cohort: Cohort, data_dir: str | Path) -> Cohort:
    """They fill in, by file stem, what `cohort` does not rate. Without the file, it only gains a note."""
    if not (path := Path(data_dir).expanduser() / "ratings" / "covidnet.csv").exists():
        return replace(cohort, notes=(*cohort.notes, absent_ratings_note(path.name, "covidnet")))
    table = read_table(path, required=["filename", *_COLUMNS.values()])
    cells, films = Cells(table, source=path.name, names="filename"), cohort.films.copy()
    rated, stems = table["filename"].map(_stem), films["name"].map(_stem)
    for scale, heading in _COLUMNS.items():
        ratings = stems.map(cells.numbers(heading).groupby(rated).mean())
        if scale == "ralo_opacity" and "opacity" in films:
            # For those films it repeats Cohen's number, which is of 6 and not of 8.
            ratings = ratings.where(films["opacity"].isna())
        films[scale] = films.get(scale, pd.Series(index=films.index, dtype=float)).fillna(ratings)
    problems = [
        Problem(cohort.name, f"in {cell.source}, {cell.cause}", film.row, film.name)
        for cell in cells.problems
        for film in films[stems == _stem(cell.name)].itertuples()
    ]
    return replace(cohort, films=films, problems=(*cohort.problems, *problems))


def _stem(name: str) -> str:
    return Path(name).stem
