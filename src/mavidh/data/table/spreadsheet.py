"""The one reader of tables, which takes them as people and spreadsheets save them."""

from collections import Counter
from collections.abc import Collection
from pathlib import Path

import pandas as pd

from mavidh.data.table.header import Records, column_key, header_row
from mavidh.errors import MavidhError


class MissingColumn(MavidhError):
    """A command that can be told a column's name adds how."""


def read_table(
    path: str | Path,
    *,
    required: Collection[str] = (),
    number_repeats: bool = False,
    keep_unnamed: bool = False,
) -> pd.DataFrame:
    """Read a CSV or an .xlsx with every cell as stripped text, indexed by line or row number.

    Columns are named by `column_key`. Blank rows, `#` lines and titles above the header are skipped.
    `required` columns must be there, and help to tell the header from a title and to choose a sheet.
    Two columns of one name are an error, or with `number_repeats`, the second is `NAME_2`.
    `attrs["delimiter"]`, which is "" for a workbook, lets `Cells` tell decimals from thousands.
    `attrs["unnamed"]` counts from 1 the columns that hold something and are left out for want of a name.
    With `keep_unnamed` they stay, as `column_N`. `attrs["names"]` has each column's name as it was written.
    """
    # Their libraries are slow to import, and most commands read no table.
    from mavidh.data.table.delimited import check_quotes, read_delimited
    from mavidh.data.table.workbook import is_workbook, read_workbook

    path = Path(path).expanduser()
    keys = {column_key(name) for name in required}
    try:
        records, delimiter = (
            (read_workbook(path, keys), "") if is_workbook(path) else read_delimited(path, keys)
        )
    except OSError as error:
        raise MavidhError(f"Cannot read the table {path}: {error.strerror}.") from error
    if not records:
        raise MavidhError(f"The table {path} is empty.")

    start = header_row(records, keys)
    header = [column_key(cell) for cell in records[start]]
    if number_repeats:
        counts = [header[: position + 1].count(name) for position, name in enumerate(header)]
        header = [
            f"{name}_{count}" if name and count > 1 else name
            for name, count in zip(header, counts, strict=True)
        ]
    _check_header(header, required, path)
    # Tables that were joined end to end repeat their header.
    rows = {row: cells for row, cells in records.items() if row > start and cells != records[start]}
    if delimiter:
        check_quotes(rows, width=len(header), delimiter=delimiter, path=path)
        _check_widths(rows, len(header), delimiter, path)
    unnamed = sorted(
        {
            position + 1
            for cells in rows.values()
            for position, cell in enumerate(cells)
            if cell.strip() and not any(header[position : position + 1])
        }
    )
    names = {name: cell.strip() for name, cell in zip(header, records[start], strict=True) if name}
    for number in unnamed if keep_unnamed else ():
        name = f"column_{number}"
        while name in header:
            name += "_"
        header[number - 1] = names[name] = name
    columns = {
        name: [cells[position].strip() if position < len(cells) else "" for cells in rows.values()]
        for position, name in enumerate(header)
        if name
    }
    table = pd.DataFrame(columns, index=pd.Index(list(rows), dtype=int), dtype=str)
    table.attrs |= {"delimiter": delimiter, "unnamed": unnamed, "names": names}
    return table


def _check_header(header: list[str], required: Collection[str], path: Path) -> None:
    if missing := [name for name in required if column_key(name) not in header]:
        found = ", ".join(filter(None, header))
        if not found.isprintable():
            raise MavidhError(f"{path} is not a table. Save it as CSV or .xlsx.")
        raise MissingColumn(
            f"{path} has no column {', '.join(map(repr, missing))}. Its columns are: {found}."
        )
    if repeated := [name for name, count in Counter(header).items() if name and count > 1]:
        raise MavidhError(f"{path} has more than one column named {repeated[0]!r}.")


def _check_widths(rows: Records, width: int, delimiter: str, path: Path) -> None:
    if overlong := [str(row) for row, cells in rows.items() if any(map(str.strip, cells[width:]))]:
        raise MavidhError(
            f"{path}, row {', '.join(overlong)}: more cells than the header has. "
            f"Put quotation marks around cells that hold {delimiter!r}."
        )
