"""Read one scale's ratings from a table: numbers, or ordered classes by name or by number."""

import re
from collections.abc import Mapping
from unicodedata import normalize

import pandas as pd

from mavidh.data.ratings import class_key, class_numbers, rating_ranges
from mavidh.data.table.cells import Cells, is_unknown
from mavidh.data.table.contradictions import contradictions
from mavidh.tasks.scale import Scale

_CLASS_NUMBER = re.compile(r"\+?\d+([.,]\d*)?")


def read_ratings(
    cells: Cells, scale: Scale, theirs: Mapping[str, str], *, asked: bool
) -> tuple[pd.DataFrame, list[str]]:
    """The scale's columns under our names, and notes for the user. `theirs` gives the table's names.

    A table may have another use for a name such as `severity`. So unless the scale was `asked` for, any
    fault in its columns leaves them all unread, with a note in place of the problems.
    """
    ranges = rating_ranges(scale, theirs)
    columns = {ours: theirs[ours] for ours in ranges}
    if not columns:
        return pd.DataFrame(), []
    earlier = len(cells.problems)
    if scale.classes:
        ratings, notes = _classes(cells, scale, columns)
    else:
        ratings, notes = pd.DataFrame({ours: cells.numbers(column) for ours, column in columns.items()}), []

    # The checks report a rating that is off its scale, in any cohort. It contradicts nothing else.
    off_scale = pd.DataFrame({ours: ratings[ours].clip(*ranges[ours]) for ours in ranges}).ne(ratings)
    off_scale &= ratings.notna()
    for row, cause in contradictions(scale, ratings[~off_scale.any(axis=1)], columns):
        cells.complain(row, cause)
    if asked:
        return ratings, notes
    for ours, (low, high) in ranges.items():
        for row in ratings.index[off_scale[ours]]:
            cells.complain_of(row, columns[ours], f"off its scale of {low:g} to {high:g}")
    if not (faults := cells.problems[earlier:]):
        return ratings, notes
    del cells.problems[earlier:]
    where = f"in row {faults[0].row}, " if faults[0].row else ""
    note = (
        f"not read: {', '.join(columns.values())}. It does not fit the built-in scale {scale.name}: "
        f"{where}{faults[0].cause}. Correct that, or declare your own scale with task=FILE.yaml or "
        "scales=[FILE.yaml]."
    )
    return pd.DataFrame(), [note]


def _classes(cells: Cells, scale: Scale, columns: Mapping[str, str]) -> tuple[pd.DataFrame, list[str]]:
    named, numbered = {}, {}
    for ours, column in columns.items():
        named[ours], numbered[ours] = _names_and_numbers(cells, scale, column)
    names, numbers = pd.DataFrame(named), pd.DataFrame(numbered)
    if numbers.isna().all(axis=None):
        return names, []

    # Numbers say where they start only by a value that the other numbering lacks.
    least, most = numbers.min().min(), numbers.max().max()
    starts = [start for start in (0, 1) if start <= least and most <= start + scale.high]
    subject, classes = ", ".join(columns.values()), ", ".join(scale.classes)
    if len(starts) == 1:
        meanings = ", ".join(f"{number} as {name}" for number, name in enumerate(scale.classes, starts[0]))
        return names.fillna(numbers - starts[0]), [f"in {subject}, the numbers are read so: {meanings}."]
    doubt = "so they may start at 0 or at 1" if starts else f"which is more than {len(scale.classes)} classes"
    found = f"the classes in {subject} are numbered from {least:g} to {most:g}"
    cells.complain(None, f"{found}, {doubt}; write their names: {classes}")
    return names, []


def _names_and_numbers(cells: Cells, scale: Scale, column: str) -> tuple[pd.Series, pd.Series]:
    """The ratings of the cells that name a class, and the numbers in the others as they are written."""
    by_name = {_spelling(name): rating for name, rating in class_numbers(scale).items()}
    keys = cells.text(column).map(_spelling)
    names = keys.map(by_name).astype(float)
    # Where some class is called "2", another number cannot be told from a class's position.
    counts = not any(_CLASS_NUMBER.fullmatch(name) for name in by_name)
    is_number = keys.map(lambda key: counts and bool(_CLASS_NUMBER.fullmatch(key))).astype(bool)
    numbers = keys.where(is_number).str.replace(",", ".").astype(float)
    numbers = numbers.where(numbers <= scale.high + 1)
    # Elsewhere "none" is a missing value, but here it may be a class below the lowest.
    stated = keys.eq("none") | ~keys.map(is_unknown).astype(bool)
    for row in keys.index[stated & names.isna() & numbers.isna()]:
        advice = "leave it blank if it is unknown"
        cells.complain_of(row, column, f"which is none of {', '.join(scale.classes)}; {advice}")
    return names, numbers


def _spelling(cell: str) -> str:
    """As `class_key`, and 2.0 is 2, since pandas writes a column with gaps so."""
    return re.sub(r"^(\d+)[.,]0+$", r"\1", class_key(normalize("NFKC", cell)))
