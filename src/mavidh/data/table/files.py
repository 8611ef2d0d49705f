"""A table that lists films, and where their files are."""

import os
from collections.abc import Sequence
from pathlib import Path
from unicodedata import normalize

import pandas as pd

from mavidh.data.table.spreadsheet import MissingColumn, read_table
from mavidh.errors import MavidhError


def read_films(path: Path, file_column: str) -> pd.DataFrame:
    """As `read_table` gives it, with every column that holds something."""
    try:
        table = read_table(path, required=[file_column], keep_unnamed=True)
    except MissingColumn as error:
        raise MavidhError(f"{error} Say which one names the films, with --column file=NAME.") from None
    if table.empty:
        raise MavidhError(f"The table {path} has a header and no rows.")
    return table


def locate(written: str, folder: Path) -> str:
    """The path of a file that is named relative to `folder`, whether or not it is there."""
    if not written:
        return ""
    # Windows separates folders with backslashes, and macOS stores accents as characters of their own.
    written = written.replace("\\", "/")
    spellings = (normalize("NFC", written), normalize("NFD", written))
    found = next((name for name in (written, *spellings) if os.path.lexists(folder / name)), spellings[0])
    return os.path.normpath(folder / found)


def locate_all(names: Sequence[str], table: Path) -> list[Path | None]:
    """Relative to the table or, if not one is there, to the working folder. A blank name gives None.

    One folder holds for the whole table, so that a missing film is never taken for another of its name.
    """
    # `..` leads out of the folder that a link points to.
    beside = table.parent.resolve() if any(".." in name for name in names) else table.parent
    relative = [name for name in names if name and not Path(name).is_absolute()]
    found = (
        folder
        for folder in (beside, Path())
        if any(os.path.lexists(locate(name, folder)) for name in relative)
    )
    folder = next(found, beside)
    return [Path(locate(name, folder)) if name else None for name in names]


def check_some_exist(files: Sequence[Path | None], table: Path) -> None:
    """One missing film is refused alone, but if all are missing then the table is in the wrong place."""
    if not (named := [file for file in files if file]):
        raise MavidhError(f"No row of {table} names a file.")
    if not any(map(Path.exists, named)):
        raise MavidhError(
            f"None of the files that {table} names is there, such as {named[0]}. "
            "Name them relative to the table's folder, or in full."
        )
