"""The rows of a CSV or another delimited text file."""

import csv
import io
from pathlib import Path

import clevercsv
from bs4 import UnicodeDammit

from mavidh.data.table.header import Records, count_named, is_comment
from mavidh.errors import MavidhError

_DELIMITERS = ",;\t|"
_SAMPLE_CHARACTERS = 50_000


def read_delimited(path: Path, required: set[str]) -> tuple[Records, str]:
    """The rows by the line that each starts on, and the delimiter. `required` holds column keys."""
    if not (content := path.read_bytes()):
        return {}, ","
    # A byte-order mark decides, then these in order. A statistical detector misreads short files.
    decoded = UnicodeDammit(content, user_encodings=["utf-8", "windows-1252"])
    if decoded.contains_replacement_characters or decoded.unicode_markup is None:
        raise MavidhError(f"{path} is not a table in a known encoding. Save it as 'CSV UTF-8' or .xlsx.")
    # Fixed-width exports pad cells with NUL, and files that were joined keep their byte-order marks.
    text = decoded.unicode_markup.replace("\0", "").replace("\ufeff", "")
    delimiter = _delimiter(text[:_SAMPLE_CHARACTERS], required)
    return _records(text, delimiter, path), delimiter


def check_quotes(rows: Records, *, width: int, delimiter: str, path: Path) -> None:
    """Refuse a table in which stray quotation marks, such as ditto or inch marks, have swallowed cells."""
    for line, cells in rows.items():
        if _holds_another_row(cells, width, delimiter) or _holds_other_cells(cells, width, delimiter):
            raise MavidhError(
                f"{path}, row {line}: a quotation mark joins several rows or cells into one cell. "
                "Remove stray quotation marks, such as ditto or inch marks, or save the table as .xlsx."
            )


def _delimiter(sample: str, required: set[str]) -> str:
    # Decimal commas and notes can outvote the delimiter of a short table, so the header narrows the choice.
    lines = sample.replace('"', "").splitlines()
    named = {
        delimiter: max((count_named(line.split(delimiter), required) for line in lines), default=0)
        for delimiter in _DELIMITERS
    }
    candidates = [delimiter for delimiter, count in named.items() if count == max(named.values())]
    if len(candidates) == 1:
        return candidates[0]
    dialect = clevercsv.Detector().detect(sample, delimiters=candidates)
    return dialect.delimiter if dialect and dialect.delimiter in candidates else candidates[0]


def _records(text: str, delimiter: str, path: Path) -> Records:
    # The closing line is swallowed when a quote is left open, which would otherwise lose rows unnoticed.
    reader = csv.reader(
        io.StringIO(f"{text}\n\nend", newline=None), delimiter=delimiter, skipinitialspace=True
    )
    records: Records = {}
    line = 1
    try:
        for record in reader:
            records[line] = record
            line = reader.line_num + 1
    except csv.Error as error:
        raise MavidhError(f"{path}, row {line}: not a CSV table ({error}).") from error
    line, last = records.popitem()
    if last != ["end"]:
        raise MavidhError(f"{path}, row {line}: a quotation mark is never closed.")
    stripped = {line: [cell.strip() for cell in cells] for line, cells in records.items()}
    return {line: records[line] for line, cells in stripped.items() if any(cells) and not is_comment(cells)}


def _holds_another_row(cells: list[str], width: int, delimiter: str) -> bool:
    """Whether the cells that span lines hold enough delimiters for a second row."""
    spanning = "".join(cell for cell in cells if "\n" in cell)
    inside = spanning.count(delimiter)
    if inside > spanning.count(f"{delimiter} "):
        return inside + len(cells) - 1 >= 2 * (min(width, len(cells)) - 1)
    # Prose has a space after each comma, as some tables do, so here every line must be as wide as the header.
    lines = delimiter.join(cells).split("\n")
    return inside > 0 and all(line.count(delimiter) == width - 1 for line in lines)


def _holds_other_cells(cells: list[str], width: int, delimiter: str) -> bool:
    """Two ditto marks in a row leave it short, with a cell that starts and ends with the delimiter."""
    return len(cells) < width and any(
        cell.startswith(delimiter) and cell.rstrip(" ").endswith(delimiter) for cell in cells
    )
