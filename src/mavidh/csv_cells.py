"""Write CSV in which a user's text stays text, also in a spreadsheet."""

import csv
import io
import re
import sys
from collections.abc import Iterable
from typing import TextIO

_HARMLESS = re.compile(r"[-+]?[\d.,]+([eE][-+]?\d+)? ?%?|-+|\++")


def as_text(cell: str) -> str:
    """Spreadsheets run a cell that starts like a formula, unless an apostrophe comes first."""
    return f"'{cell}" if cell.lstrip().startswith(("=", "+", "-", "@")) else cell


def as_cell(written: str) -> str:
    """A user's own cell. A signed number or a dash is no formula, and stays as it is."""
    return written if _HARMLESS.fullmatch(written) else as_text(written)


def as_written(cell: str) -> str:
    """The inverse of `as_text` and `as_cell`."""
    return cell[1:] if cell.startswith("'") and as_text(cell[1:]) == cell else cell


def standard_output() -> TextIO:
    """In UTF-8, as files are: the locale's encoding may lack letters of a user's cells."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    return sys.stdout


def csv_line(cells: Iterable[str]) -> str:
    """The csv module quotes a carriage return only if its own lines end with one."""
    line = io.StringIO()
    csv.writer(line).writerow(cells)
    return line.getvalue().removesuffix("\r\n") + "\n"
