"""Find a table's header among the titles and comments that people put above it."""

import re
from collections import Counter
from collections.abc import Iterable
from unicodedata import normalize

#: The rows of a file that hold something, by row number, each with its cells as text.
Records = dict[int, list[str]]

_FILE_NAME = re.compile(r"#\S+\.[A-Za-z]\w{1,3}")  # such as #12.png, in a list of films


def column_key(name: str) -> str:
    """`Patient ID`, `patient-id` and `patient_id` name one column."""
    return re.sub(r"[\s_-]+", "_", normalize("NFC", name).strip().casefold())


def count_named(cells: Iterable[str], required: set[str]) -> int:
    """How many of the `required` column keys a row names."""
    return len(required.intersection(map(column_key, cells)))


def is_comment(cells: list[str]) -> bool:
    # "#12" may be a patient, "#" the name of a column, and "####" a value too wide for its cell.
    if not any(cells[1:]):
        return cells[0].startswith(("#", "```")) and not _FILE_NAME.fullmatch(cells[0])
    return cells[0].startswith(("##", "```")) and bool(cells[0].strip("#"))


def header_row(records: Records, required: set[str]) -> int:
    """The first row that names most of the `required` columns, or else the first that is not a title."""
    named = {row: count_named(cells, required) for row, cells in records.items()}
    if any(named.values()):
        return max(named, key=named.__getitem__)
    # A title fills fewer cells than the header, which fills at least as many as most rows do.
    filled = {row: sum(map(bool, cells)) for row, cells in records.items()}
    counts = Counter(filled.values())
    commonest = max(counts, key=lambda width: (counts[width] * width, width))
    return next(row for row, width in filled.items() if width >= commonest)
