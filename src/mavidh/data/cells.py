"""Turn a table's text into labels, numbers and categories. What cannot be read is unknown, and is noted."""

import re
from collections.abc import Callable, Mapping
from typing import TypeVar
from unicodedata import normalize

import numpy as np
import pandas as pd

from mavidh.data.delimited import column_key
from mavidh.data.problems import Problem
from mavidh.imaging.views import is_frontal_view, stated_projections, words

Value = TypeVar("Value", str, float)

_UNKNOWN = {
    "",
    "?",
    "-",
    "--",
    ".",
    "\u2013",
    "\u2014",
    "na",
    "n/a",
    "#n/a",
    "nan",
    "null",
    "none",
    "unknown",
}
_ANSWERS = {
    **dict.fromkeys(("y", "yes", "true", "t"), 1.0),
    **dict.fromkeys(("n", "no", "false", "f"), 0.0),
}
_SEXES = {**dict.fromkeys(("f", "female", "w", "woman"), "F"), **dict.fromkeys(("m", "male", "man"), "M")}
_OTHER_SEXES = {"o", "other", "u", "x", "d", "diverse"}
_RADIOGRAPHY = {"XRAY", "CR", "DX", "DR", "XR", "RX", "CXR", "RADIOGRAPH", "RADIOGRAPHY"}
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?")
# Thousands are certain when spaces or apostrophes group them, or when the other mark follows as the decimal.
_GROUPED = re.compile(r"[+-]?\d{1,3}(?:([ '])\d{3}(?:\1\d{3})*(?:[.,]\d+)?|(,)\d{3}\.\d+|(\.)\d{3},\d+)")
_MAYBE_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")


def is_unknown(cell: str) -> bool:
    return cell.casefold() in _UNKNOWN


def is_radiograph(modality: str) -> bool:
    """False only for a modality that is stated and is not radiography."""
    parts = words(modality)
    return is_unknown(modality) or not _RADIOGRAPHY.isdisjoint((*parts, "".join(parts)))


class Cells:
    """Typed views of the columns of a `read_table` table. An absent column is unknown throughout."""

    def __init__(self, table: pd.DataFrame, *, source: str, names: str | None = None) -> None:
        """`source` and the column `names` identify a row in messages."""
        self._table = table
        self._source = source
        self._names = self.text(names or "")
        self.problems: list[Problem] = []

    def text(self, column: str) -> pd.Series:
        key = column_key(column)
        return self._table[key] if key in self._table else pd.Series("", index=self._table.index, dtype=str)

    def answers(self, column: str) -> pd.Series:
        return self._parse(column, _answer, np.nan)

    def numbers(self, column: str) -> pd.Series:
        decimal_commas = self.text(column).str.contains(",").any()
        semicolons = self._table.attrs.get("delimiter") == ";"
        # 1,234 is a decimal in a semicolon table; 1.234 is one unless its column has decimal commas.
        doubtful = ("" if semicolons else ",") + ("." if decimal_commas else "")
        return self._parse(column, lambda cell: _number(cell, doubtful), np.nan)

    def projections(self, column: str) -> pd.Series:
        return self._parse(column, _projection, "")

    def sexes(self, column: str) -> pd.Series:
        return self._parse(column, _sex, "")

    def complain(self, row: int, cause: str) -> None:
        self.problems.append(Problem(self._source, cause, row, self._names[row]))

    def _parse(self, column: str, parse: Callable[[str], Value], unknown: Value) -> pd.Series:
        values = []
        for row, cell in self.text(column).items():
            try:
                values.append(unknown if is_unknown(cell) else parse(normalize("NFKC", cell).casefold()))
            except ValueError as error:
                self.complain(row, f"{column} is {cell!r}, {error}")
                values.append(unknown)
        return pd.Series(values, index=self._table.index, dtype=type(unknown))


def _answer(cell: str) -> float:
    if re.fullmatch(r"\+?0*[01]([.,]0*)?", cell):
        return float(cell.replace(",", "."))
    return _look_up(cell, _ANSWERS, "neither yes (Y, yes, 1, true) nor no; leave it blank if it is unknown")


def _number(cell: str, doubtful: str) -> float:
    cell = cell.replace("\u2212", "-")
    if grouped := _GROUPED.fullmatch(cell):
        cell = cell.replace("".join(grouped.groups("")), "")
    if not _NUMBER.fullmatch(cell):
        raise ValueError("which is not a plain number")
    if _MAYBE_THOUSANDS.fullmatch(cell) and cell[-4] in doubtful:
        raise ValueError("which may be decimals or thousands; use a decimal point and no thousands separator")
    return float(cell.replace(",", "."))


def _projection(cell: str) -> str:
    if not is_frontal_view(cell):
        raise ValueError("but only frontal radiographs (AP or PA) can be used")
    stated = stated_projections(cell)
    if not stated or {"AP", "PA"} <= stated:
        raise ValueError("neither AP nor PA")
    return max(stated)


def _sex(cell: str) -> str:
    return "" if cell in _OTHER_SEXES else _look_up(cell, _SEXES, "not F, M or other")


def _look_up(cell: str, meanings: Mapping[str, Value], complaint: str) -> Value:
    if cell not in meanings:
        raise ValueError(complaint)
    return meanings[cell]
