"""Tables for the terminal, and as CSV, JSON and Markdown."""

import csv
import io
import json
import math
import re
from collections.abc import Mapping, Sequence

from mavidh.csv_cells import as_text

type Cell = str | float | None
type Record = Mapping[str, Cell]

FORMATS = ("text", "csv", "json", "markdown")
# An underscore inside a word is no emphasis, and a colon starts a link or an emoji only before a word or `/`.
_MARKUP = re.compile(r"[\\`*\[\]<>|&~$#!]|(?<![^\W_])_|_(?![^\W_])|:(?=[\w/])(?!\d)")


def align(rows: Sequence[Sequence[str]]) -> str:
    """`rows` of text as left-aligned columns, with no number reformatted."""
    return _tabulate(rows, tablefmt="plain") if rows else ""


def as_markdown(rows: Sequence[Sequence[str]]) -> str:
    """A table whose first row is its header. No cell becomes markup."""
    if not rows:
        return ""
    header, *body = ([plain_markdown(cell) for cell in row] for row in rows)
    return _tabulate(body, headers=header, tablefmt="github")


def plain_markdown(text: str) -> str:
    """On one line, and escaped so that it is shown as it is."""
    return _MARKUP.sub(r"\\\g<0>", " ".join(text.split()))


def as_data(records: Sequence[Record], form: str, columns: Sequence[str]) -> str:
    """`form` is `csv` or `json`. Numbers are not rounded, and an unknown one is empty or null."""
    rows = [{column: _known(record.get(column)) for column in columns} for record in records]
    if form == "json":
        return json.dumps(rows, indent=2, ensure_ascii=False)
    text = io.StringIO()
    # Quoting all text keeps a lone carriage return within its cell.
    csv.writer(text, lineterminator="\n", quoting=csv.QUOTE_STRINGS).writerows(
        [as_text(cell) if isinstance(cell, str) else cell for cell in row]
        for row in (columns, *(row.values() for row in rows))
    )
    return text.getvalue().removesuffix("\n")


def show_metrics(run_id: str, metrics: Mapping[str, float]) -> str:
    rows = [["", name, f"{value:.4g}"] for name, value in sorted(metrics.items())]
    return f"run {run_id}\n{align(rows)}".rstrip()


def _known(cell: Cell) -> Cell:
    return None if isinstance(cell, float) and not math.isfinite(cell) else cell


def _tabulate(rows: Sequence[Sequence[str]], *, tablefmt: str, headers: Sequence[str] = ()) -> str:
    from tabulate import tabulate  # takes 0.1 s to import, which commands that print no table are spared

    return tabulate(rows, headers, tablefmt, disable_numparse=True)
