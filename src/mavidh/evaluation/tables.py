"""Tables for people to open, and for later commands to read back."""

import io
from pathlib import Path

import pandas as pd

from mavidh.csv_cells import as_text

SCORES = "validation/scores.csv"
OUT_OF_FOLD = "cv/out_of_fold.csv"
_TEXT = (
    *("name", "patient", "cohort", "digest", "signature", "projection", "sex"),
    *("status", "reason", "note", "decision", "learnt"),
)


def scores_file(cohort: str) -> str:
    """Where a run keeps that cohort's scored table."""
    return f"{cohort}/scores.csv"


def write_table(table: pd.DataFrame, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    text = table.select_dtypes(exclude=["number", "bool"])
    disarmed = text.map(lambda cell: as_text(cell) if isinstance(cell, str) else cell)
    table.assign(**disarmed).rename(columns=as_text).to_csv(path, index=False)


def parse_table(content: bytes) -> pd.DataFrame:
    """A table that `write_table` wrote. `007` and `NA` stay text, and no digit of a score is lost."""
    table = pd.read_csv(
        io.BytesIO(content),
        dtype=dict.fromkeys(_TEXT, str),
        keep_default_na=False,
        na_values=[""],
    )
    text = table.columns.intersection(_TEXT)
    return table.assign(**{column: table[column].fillna("").map(as_given) for column in text})


def as_given(cell: str) -> str:
    """Without the apostrophe that `write_table` put before it."""
    return cell[1:] if as_text(cell[1:]) == cell else cell
