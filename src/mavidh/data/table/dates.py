"""Calendar dates in a table's text. The order of day and month is settled by the table, never guessed."""

import re
from collections.abc import Mapping
from datetime import date, time
from typing import NamedTuple

#: A cell's possible dates, by the order of its parts. A form that has only one order has the key "".
Readings = dict[str, date]

_MONTHS = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)
_CLOCK = r"(?:(?:t|[\s_,]+|:)\d{1,2}(?::\d\d){1,2}(?:[.,]\d+)?\s*(?:[ap]m)?|\s+\d{1,2}\s*[ap]m)"
_ZONE = r"(?:\s*(?:z|utc|gmt|[+-]\d\d(?::?\d\d)?))?"
_TIME = rf"(?:{_CLOCK}{_ZONE})?"
_DIGITS = re.compile(
    rf"((?:19|2[0-2])\d\d)(\d\d)(\d\d)(?:{_CLOCK}|(?:[t_ ]?\d{{4}}(?:\d\d)?)?(?:\.\d+)?){_ZONE}"
)
_YEAR_FIRST = re.compile(rf"(\d{{4}})([-/.]) ?(\d\d?)\2 ?(\d\d?)\.?{_TIME}")
_YEAR_LAST = re.compile(rf"(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{{4}}|\d\d)\.?{_TIME}")
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_MONTH = r"(?P<month>[a-z]{3,9})"
_YEAR = rf"(?P<year>\d{{4}}|\d\d){_TIME}"
_NAMED = (
    re.compile(rf"{_DAY}[-/. ]*{_MONTH}[-/., ]*{_YEAR}"),
    re.compile(rf"{_MONTH}[-/. ]*{_DAY}[-/., ]+{_YEAR}"),
)
_OFFSET = r"\s*(?P<zone>z|utc|gmt|[+-]\d\d(?::?\d\d)?)?$"
# A colon before the hour is the one after a date, as SAS writes: 04mar2020:14:30:00.
_WRITTEN_CLOCK = re.compile(
    r"(?:^|[t\s_,]|\d{4}:|[a-z]\d\d:)(?P<hour>\d\d?)(?=:|\s*[ap]m)(?::(?P<minute>\d\d))?"
    rf"(?::(?P<second>\d\d))?(?:[.,]\d+)?\s*(?P<half>[ap]m)?{_OFFSET}"
)
_PACKED_CLOCK = re.compile(
    rf"(?:\d{{8}}[t_ ]?)?(?P<hour>\d\d)(?P<minute>\d\d)(?P<second>\d\d)?(?:\.\d+)?{_OFFSET}"
)


class Clock(NamedTuple):
    """In seconds."""

    since_midnight: int
    ahead_of_utc: int | None  # None where no zone is stated


def readings(cell: str) -> Readings:
    """The dates that a lower-case cell may be, without its time of day. Empty when it is not a date."""
    if match := _DIGITS.fullmatch(cell):
        return _valid({"": match.group(1, 2, 3)})
    if match := _YEAR_FIRST.fullmatch(cell):
        return _valid({"": match.group(1, 3, 4)})
    if match := _YEAR_LAST.fullmatch(cell):
        first, mark, second, last = match.groups()
        # The mark is part of the order: 3/25/2020 says nothing about 04.03.2020.
        orders = {f"d{mark}m{mark}y": (last, second, first), f"m{mark}d{mark}y": (last, first, second)}
        if len(first) == len(last) == 2:
            orders[f"y{mark}m{mark}d"] = (first, second, last)
        return _valid(orders)
    for pattern in _NAMED:
        if match := pattern.fullmatch(cell):
            for month, name in enumerate(_MONTHS, 1):
                if name.startswith(match["month"]):
                    return _valid({"": (match["year"], str(month), match["day"])})
    return {}


def clock_in(cell: str) -> Clock | None:
    """The time of day in a lower-case cell, alone or after a date. Raises `ValueError` for 25:00."""
    if not (match := _WRITTEN_CLOCK.search(cell) or _PACKED_CLOCK.fullmatch(cell)):
        return None
    parts = match.groupdict("")
    hour, minute, second = (int(parts[name] or 0) for name in ("hour", "minute", "second"))
    if (half := parts.get("half")) and hour <= 12:
        hour = hour % 12 + 12 * (half == "pm")
    time(hour, minute, second)
    offset = None
    if zone := parts["zone"]:
        digits = re.sub(r"\D", "", zone).ljust(4, "0")
        offset = (-1 if zone[0] == "-" else 1) * (3600 * int(digits[:2]) + 60 * int(digits[2:]))
    return Clock(3600 * hour + 60 * minute + second, offset)


def settle(cell: Readings, *evidence: set[frozenset[str]]) -> set[date]:
    """The dates that remain for a cell once each group of cells, nearest first, has ruled out orders.

    A group holds the orders that each of its cells allows. One whose cells contradict each other settles
    nothing, and nor do the groups after it.
    """
    orders = set(cell)
    for group in evidence:
        if len({cell[order] for order in orders}) == 1:
            break
        marks = {order[1] for order in orders}
        shared = orders.intersection(*(other for other in group if marks & {order[1:2] for order in other}))
        if not shared:
            break
        orders = shared
    return {cell[order] for order in orders}


def _valid(candidates: Mapping[str, tuple[str, ...]]) -> Readings:
    found = {}
    for order, (year, month, day) in candidates.items():
        # Two digits stand for 1969 to 2068, as in POSIX.
        century = 0 if len(year) > 2 else 1900 if int(year) >= 69 else 2000
        # Databases write years such as 1900 and 9999 for "no date", and Excel shows small numbers in 1900.
        if 1900 < century + int(year) < 2300:
            try:
                found[order] = date(century + int(year), int(month), int(day))
            except ValueError:
                continue
    return found
