"""The rows of an Excel workbook, with each cell as the text that a faithful CSV would hold."""

import re
import warnings
import zipfile
from datetime import date, datetime, time
from pathlib import Path

import openpyxl
from openpyxl.cell import Cell
from openpyxl.styles.numbers import is_datetime
from openpyxl.workbook import Workbook
from openpyxl.worksheet.worksheet import Worksheet

from mavidh.data.table.header import Records, count_named, is_comment
from mavidh.errors import MavidhError

#: About 600,000 cells. openpyxl holds them all in memory, and a CSV is read far faster.
MAX_UNPACKED_BYTES = 25_000_000

_ZIP = b"PK\x03\x04"
# Both .xls files and workbooks with a password are compound files.
_COMPOUND_FILE = b"\xd0\xcf\x11\xe0"


def is_workbook(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(4) in (_ZIP, _COMPOUND_FILE) or path.suffix.lower() == ".xlsx"


def read_workbook(path: Path, required: set[str]) -> Records:
    """The rows of the one visible sheet that has the `required` column keys, or else of the nearest."""
    values, formulas = _open(path, data_only=True), _open(path, data_only=False)
    sheets = {
        sheet.title: records
        for sheet in values.worksheets
        if sheet.sheet_state == "visible" and (records := _records(sheet, formulas[sheet.title]))
    }
    named = {
        title: max(count_named(cells, required) for cells in records.values())
        for title, records in sheets.items()
    }
    if len(fitting := [title for title in sheets if named[title] == len(required)]) > 1:
        raise MavidhError(
            f"{path} has more than one sheet with the table's columns: {', '.join(fitting)}. "
            "Hide the others, or save each table in a file of its own."
        )
    return sheets[max(named, key=named.__getitem__)] if sheets else {}


def _open(path: Path, *, data_only: bool) -> Workbook:
    with path.open("rb") as file, warnings.catch_warnings():
        # openpyxl warns of the styles and extensions that it would not save again.
        warnings.simplefilter("ignore", UserWarning)
        try:
            if sum(part.file_size for part in zipfile.ZipFile(file).infolist()) <= MAX_UNPACKED_BYTES:
                return openpyxl.load_workbook(file, data_only=data_only, keep_links=False)
        except Exception as error:  # Damage shows as any error of zip, zlib, XML or openpyxl's models.
            raise MavidhError(
                f"{path} cannot be read as an .xlsx workbook: it is damaged, has a password, or is of "
                "another format, such as .xls. Save it as .xlsx without a password, or as CSV."
            ) from error
    raise MavidhError(
        f"The workbook {path} is too large: it unpacks to more than {MAX_UNPACKED_BYTES // 10**6} MB. "
        "Save the table's sheet as CSV."
    )


def _records(sheet: Worksheet, formulas: Worksheet) -> Records:
    # iter_rows would create every cell up to the last that has a format, which may be billions.
    texts = {
        place: text
        for place, cell in sheet._cells.items()
        if (text := _text(cell, formulas.cell(*place)).strip())
    }
    filled_rows = {row for row, _ in texts}
    # A cell that is merged down several rows, such as a patient's id or label, holds for each of them.
    for merged in sheet.merged_cells.ranges:
        if text := texts.get((merged.min_row, merged.min_col), ""):
            below = filled_rows.intersection(range(merged.min_row, merged.max_row + 1))
            texts |= {(row, merged.min_col): text for row in below}
    columns = sorted({column for _, column in texts})
    rows = {row: [texts.get((row, column), "") for column in columns] for row in sorted(filled_rows)}
    return {row: cells for row, cells in rows.items() if not is_comment(cells)}


def _text(cell: Cell, written: Cell) -> str:
    value = cell.value
    if value is None:
        # A formula that a program wrote has no result yet. It stays a formula, so that it is reported.
        uncalculated = written.data_type == "f" and cell.data_type != "str"
        return str(getattr(written.value, "text", written.value)) if uncalculated else ""
    # Excel has no dates without a time: it shows midnight as one, by the cell's format.
    if isinstance(value, datetime) and value.time() == time() and is_datetime(cell.number_format) == "date":
        return value.date().isoformat()
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, bool) or not isinstance(value, int | float):
        return str(value)
    # Excel keeps 15 digits. A longer id then comes out with an exponent, and is reported as rounded.
    text = f"{value:.15g}"
    # A format such as 000 shows the id 7 as 007.
    return text.zfill(len(cell.number_format)) if re.fullmatch("0+", cell.number_format) else text
