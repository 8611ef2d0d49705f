"""The one reader of delimited text, which takes tables as people and spreadsheets save them."""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from mavidh.errors import MavidhError

_DELIMITERS = ",;\t|"


def column_key(name: str) -> str:
    """`Patient ID`, `patient-id` and `patient_id` name one column."""
    return re.sub(r"[\s_-]+", "_", name.strip().casefold())


def read_table(path: str | Path, *, required: Collection[str] = ()) -> pd.DataFrame:
    """Read a CSV with every cell as stripped text, indexed by line number.

    Columns are named by `column_key`. Blank rows, `#` lines and titles above the header are skipped.
    `required` columns must be there, and help to tell the header from a title.
    `attrs["delimiter"]` lets `Cells` tell a decimal comma from a thousands separator.
    """
    path = Path(path).expanduser()
    try:
        text = path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise MavidhError(f"Cannot read the table {path}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise MavidhError(f"{path} is not UTF-8 text. Save it as 'CSV UTF-8'.") from error

    keys = {column_key(name) for name in required}
    readings = [_split(text, delimiter, keys, path) for delimiter in _DELIMITERS]
    reading = max(readings, key=lambda candidate: candidate.fit)
    if not reading.header:
        raise MavidhError(f"The table {path} is empty.")
    if missing := [name for name in required if column_key(name) not in reading.header]:
        found = ", ".join(filter(None, reading.header))
        raise MavidhError(f"{path} has no column {', '.join(map(repr, missing))}. Its columns are: {found}.")
    return _to_frame(reading, path)


@dataclass(frozen=True)
class _Reading:
    """The table as one delimiter splits it; the reading with the greatest `fit` is the right one."""

    delimiter: str
    header: list[str]
    rows: dict[int, list[str]]
    fit: tuple[int, float, int]
    open_quote: int | None = None


def _split(text: str, delimiter: str, required: set[str], path: Path) -> _Reading:
    # The closing line is swallowed when a quote is left open, which would otherwise lose rows unnoticed.
    reader = csv.reader(io.StringIO(f"{text}\n\nend"), delimiter=delimiter, skipinitialspace=True)
    records: dict[int, list[str]] = {}
    line = 1
    try:
        for record in reader:
            cells = [cell.strip() for cell in record]
            if any(cells) and not _is_comment(cells):
                records[line] = cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise MavidhError(f"{path}, row {line}: not a CSV table ({error}).") from error
    open_quote = None
    if records and records[max(records)] == ["end"]:
        records.popitem()
    elif records:
        open_quote = max(records)
    if not records:
        return _Reading(delimiter, [], {}, (-1, 0.0, 0))

    start = _header_line(records, required)
    header = [column_key(cell) for cell in records[start]]
    rows = {
        line: cells
        for line, cells in records.items()
        # Tables that were joined end to end repeat their header.
        if line > start and cells != records[start]
    }
    regular = sum(len(cells) == len(header) for cells in records.values()) / len(records)
    fit = (len(required & set(header)), regular if len(header) > 1 else -1.0, len(header))
    return _Reading(delimiter, header, rows, fit, open_quote)


def _is_comment(cells: list[str]) -> bool:
    # "#12" may be a patient and "#" a column's name, so one hash makes a comment only on a line of its own.
    return cells[0].startswith(("##", "```")) or (cells[0].startswith("#") and not any(cells[1:]))


def _header_line(records: dict[int, list[str]], required: set[str]) -> int:
    named = {line: len(required & set(map(column_key, cells))) for line, cells in records.items()}
    if any(named.values()):
        return max(named, key=named.__getitem__)
    # A title fills fewer cells than the header, which fills at least as many as most rows do.
    filled = {line: sum(map(bool, cells)) for line, cells in records.items()}
    counts = Counter(filled.values())
    usual = max(counts, key=lambda width: (counts[width] * width, width))
    return next(line for line, width in filled.items() if width >= usual)


def _to_frame(reading: _Reading, path: Path) -> pd.DataFrame:
    header = reading.header
    if reading.open_quote is not None:
        raise MavidhError(f"{path}, row {reading.open_quote}: a quotation mark is never closed.")
    if repeated := [name for name, count in Counter(header).items() if name and count > 1]:
        raise MavidhError(f"{path} has more than one column named {repeated[0]!r}.")
    if overlong := [str(line) for line, cells in reading.rows.items() if any(cells[len(header) :])]:
        raise MavidhError(
            f"{path}, row {', '.join(overlong)}: more cells than the header has. "
            f"Put quotation marks around cells that hold {reading.delimiter!r}."
        )
    columns = {
        name: [cells[position] if position < len(cells) else "" for cells in reading.rows.values()]
        for position, name in enumerate(header)
        if name
    }
    table = pd.DataFrame(columns, index=pd.Index(list(reading.rows), dtype=int), dtype=str)
    table.attrs["delimiter"] = reading.delimiter
    return table
