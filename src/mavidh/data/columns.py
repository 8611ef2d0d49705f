"""How a table's header names its further columns. No other module reads meaning from a name."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Self

_READING = re.compile(r"(?P<rating>.+?)_reader_(?P<reader>.+)")
_REPEAT = re.compile(r"(?P<column>.+)@\d+")


@dataclass(frozen=True)
class Columns:
    """Each maps a plain name to its column, in the table's order."""

    labs: dict[str, str] = field(default_factory=dict)
    peers: dict[str, str] = field(default_factory=dict)  # other models' and readers' scores
    controls: dict[str, str] = field(default_factory=dict)  # scores that saw no lung tissue
    subsets: dict[str, str] = field(default_factory=dict)
    predictions: dict[str, str] = field(default_factory=dict)  # by the rating that is predicted
    readings: dict[str, dict[str, str]] = field(default_factory=dict)  # by rating, then by reader
    repeats: dict[str, list[str]] = field(default_factory=dict)  # by the column that is their mean

    @classmethod
    def of(cls, header: Iterable[str]) -> Self:
        """`header` may be a table itself."""
        found = cls()
        kinds = {
            "lab": found.labs,
            "peer": found.peers,
            "control": found.controls,
            "subset": found.subsets,
            "predicted": found.predictions,
        }
        for column in header:
            kind, _, name = column.partition("_")
            if repeat := _REPEAT.fullmatch(column):
                found.repeats.setdefault(repeat["column"], []).append(column)
            elif name and kind in kinds:
                kinds[kind][name] = column
            elif reading := _READING.fullmatch(column):
                found.readings.setdefault(reading["rating"], {})[reading["reader"]] = column
        return found


def is_optional_column(column: str) -> bool:
    """Whether a user's table may bring this column: a lab value, a peer's score or a subset."""
    found = Columns.of([column])
    return bool(found.labs or found.peers or found.subsets)


def resembles(column: str, rating: str) -> bool:
    """Whether a column that is not read may be meant as that rating, as `mrale_2` or `total_mrale` is."""
    return rating.replace("_", "") in column.replace("_", "")


def peer_column(name: str) -> str:
    return f"peer_{name}"


def control_column(name: str) -> str:
    return f"control_{name}"


def prediction_column(rating: str) -> str:
    return f"predicted_{rating}"


def reading_column(rating: str, reader: str) -> str:
    return f"{rating}_reader_{reader}"


def repeat_column(column: str, repeat: int) -> str:
    return f"{column}@{repeat}"
