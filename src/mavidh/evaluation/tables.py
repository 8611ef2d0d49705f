"""Tables for people to open."""

from pathlib import Path

import pandas as pd

from mavidh.inference.score_table import as_text


def write_table(table: pd.DataFrame, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    table.map(lambda cell: as_text(cell) if isinstance(cell, str) else cell).to_csv(path, index=False)
