"""A cohort's `day` and ICU columns as counts of days, whether its table gives days or dates."""

from collections.abc import Mapping
from unicodedata import normalize

import numpy as np
import pandas as pd

from mavidh.data.table.cells import Cells, is_unknown
from mavidh.data.table.dates import Readings, readings, settle

EVENTS = ("icu_admission", "icu_release")

# No timeline spans 82 years, and Excel's serial number of any date since 1982 is greater.
_MAX_DAYS = 30_000
_FIX = "write dates as YYYY-MM-DD"


def timeline(cells: Cells, columns: Mapping[str, str], patients: pd.Series) -> dict[str, pd.Series]:
    """`day` and the `EVENTS`, in days. `columns` gives the table's names for them and for `date`.

    A dated film's `day` counts from its patient's first film, and a dated event counts from the film. Only
    calendar days count, as one column may have times of day and another none. No date is returned.
    """
    found = {ours: _readings(cells, columns[ours]) for ours in ("date", "day", *EVENTS)}
    table_orders = {frozenset(cell) for column in found.values() for cell in column.values() if cell}
    days, dates = {}, {}
    for ours in ("day", *EVENTS):
        days[ours], dated = _days_or_dates(cells, columns[ours], found[ours])
        dates[ours] = _ordinals(cells, columns[ours], dated, table_orders)

    if set(days["icu_admission"]) == {0, 1}:
        cells.complain(
            None,
            f"{columns['icu_admission']} is 0 or 1 for every film, but must count the days from the film to"
            " the admission. If it says who was admitted, name it went_icu",
        )
    counts_days = days["day"].notna().any()
    # A table that counts its own days needs no `date`, which may then be in any form.
    if counts_days and all(dates[event].isna().all() for event in EVENTS):
        return days
    taken = _ordinals(cells, columns["date"], found["date"], table_orders)
    for row in taken.index[(taken - dates["day"]).abs() > 0]:
        cells.complain(row, f"{columns['date']} and {columns['day']} give the film two dates; keep one")
    taken = taken.fillna(dates["day"])
    if not counts_days:
        days["day"] = taken - taken.groupby(patients.where(patients != "")).transform("min")
    for event in EVENTS:
        days[event] = days[event].fillna(dates[event] - taken)
        for row in taken.index[dates[event].notna() & taken.isna()]:
            # A film's date that could not be read has been reported already.
            if row not in found["date"] and not found["day"].get(row):
                advice = "give that in a column `date`, or give days from the film to the event"
                cells.complain_of(row, columns[event], f"but the film has no date; {advice}")
    return days


def days_or_ordinals(cells: Cells, column: str) -> pd.Series:
    """A column's numbers of days or, if it holds dates, their `date.toordinal`. NaN where unknown."""
    days, dated = _days_or_dates(cells, column, _readings(cells, column))
    return days.fillna(_ordinals(cells, column, dated, set()))


def _readings(cells: Cells, column: str) -> dict[int, Readings]:
    """By row, for each cell that is not unknown."""
    texts = cells.text(column).items()
    return {row: readings(normalize("NFKC", cell).casefold()) for row, cell in texts if not is_unknown(cell)}


def _days_or_dates(
    cells: Cells, column: str, found: dict[int, Readings]
) -> tuple[pd.Series, dict[int, Readings]]:
    """A column holds days or dates. Whichever it has fewer of are reported, and are unknown."""
    dated = {row: cell for row, cell in found.items() if cell}
    if dated and 2 * len(dated) >= len(found):
        return pd.Series(np.nan, index=cells.text(column).index), found
    for row in dated:
        cells.complain_of(row, column, "a date among numbers of days; give days throughout, or dates")
    days = cells.numbers(column, skip=dated)
    too_large = days.abs() >= _MAX_DAYS
    for row in days.index[too_large]:
        cells.complain_of(row, column, f"too many days: it may be a date shown as a number; {_FIX}")
    return days.mask(too_large), {}


def _ordinals(
    cells: Cells, column: str, found: dict[int, Readings], table_orders: set[frozenset[str]]
) -> pd.Series:
    """Each cell's date as a count of days, NaN where it is unknown or has been reported."""
    column_orders = {frozenset(cell) for cell in found.values() if cell}
    swapped = _swapped_by_spreadsheet(found) if cells.from_workbook else set()
    ordinals = {}
    for row, cell in found.items():
        if not cell:
            cells.complain_of(row, column, f"which is not a date, in a column of dates; {_FIX}")
        elif len(dates := settle(cell, column_orders, table_orders)) > 1:
            cells.complain_of(row, column, f"which may be {' or '.join(map(str, sorted(dates)))}; {_FIX}")
        elif row in swapped:
            cause = "but other dates were left as text, so the spreadsheet may have swapped day and month"
            cells.complain_of(row, column, f"{cause}; check them, and {_FIX}")
        else:
            ordinals[row] = dates.pop().toordinal()
    return pd.Series(ordinals, dtype=float).reindex(cells.text(column).index)


def _swapped_by_spreadsheet(found: dict[int, Readings]) -> set[int]:
    """Excel in a month-first country takes 04/03/2020 as 3 April, and leaves 25/03/2020 as text."""
    converted = {row: cell[""] for row, cell in found.items() if "" in cell}
    has_text = any(cell and "" not in cell for cell in found.values())
    if has_text and all(date.day <= 12 for date in converted.values()):
        return {row for row, date in converted.items() if date.day != date.month}
    return set()
