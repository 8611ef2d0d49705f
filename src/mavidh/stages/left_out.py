"""Count in the terminal, and name in the run, the films that it leaves out."""

from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from mavidh.evaluation.tables import write_table
from mavidh.tracking.runs import Run

DROPPED = "data/dropped.csv"
_NAMED = 3


def left_out_of(part: str, films: pd.DataFrame, evidence: pd.Series) -> pd.DataFrame:
    """Those of `films` that have `evidence` against them, as rows of `Prepared.dropped`."""
    rows = films[["file", "name", "row", "patient"]].assign(set=part, evidence=evidence, match="")
    return rows.dropna(subset="evidence")


def count_left_out(dropped: pd.DataFrame) -> None:
    """A line for each set and reason, with its first few films. `dropped` is as in `Prepared`."""
    for (part, evidence), rows in dropped.groupby(["set", "evidence"], sort=False):
        names = [film.name or f"row {film.row}" for film in rows.head(_NAMED).itertuples()]
        films = f"{len(rows)} film{'s' * (len(rows) > 1)}"
        more = f" and {len(rows) - _NAMED} more" if len(rows) > _NAMED else ""
        print(f"left out of {part}: {films} ({evidence}): {', '.join(names)}{more}", flush=True)


def list_left_out(dropped: pd.DataFrame) -> None:
    """A line for each film."""
    for film in dropped.itertuples():
        row = "" if pd.isna(film.row) else f", row {film.row}"
        match = f" (see {film.match})" if film.match else ""
        print(f"left out of {film.set}{row} ({film.name}): {film.evidence}{match}")


def log_left_out(dropped: pd.DataFrame, run: Run) -> None:
    with TemporaryDirectory() as scratch:
        write_table(dropped.drop(columns="file"), Path(scratch, DROPPED))
        run.log_folder(Path(scratch))
