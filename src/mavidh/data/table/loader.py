"""A user's own cohort, from a CSV or an .xlsx."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import pandas as pd

from mavidh.data.cohort import COLUMNS, Cohort
from mavidh.data.columns import Columns, is_optional_column
from mavidh.data.ratings import rating_ranges
from mavidh.data.table.cells import Cells, is_radiograph
from mavidh.data.table.days import timeline
from mavidh.data.table.files import locate
from mavidh.data.table.header import column_key
from mavidh.data.table.notes import repeated_file_notes, unread_notes
from mavidh.data.table.ratings import read_ratings
from mavidh.data.table.readers import join_readers
from mavidh.data.table.spreadsheet import read_table
from mavidh.errors import MavidhError
from mavidh.tasks.scale import Scale, known_scales

_PLAIN = (*(column for column in COLUMNS if column not in ("name", "row")), "date", "modality", "reader")
_SHARED = {"file", "patient", "went_icu"}  # these keep their meaning when they also serve as another column


def load_table(
    csv: str | Path,
    *,
    columns: Mapping[str, str] | None = None,
    name: str | None = None,
    skip_unusable: bool = False,
    scales: Sequence[Scale] = (),
) -> Cohort:
    """Load a cohort whose files are named relative to the table. `columns` maps our names to the table's.

    Ratings are read on the built-in scales and on `scales`. A cell that cannot be read becomes unknown and is
    kept in `Cohort.problems`, for the checks to list. Every column that is not read is in `Cohort.notes`.
    So is one that has a built-in scale's name and does not fit it, unless that scale is reserved, mapped or
    among `scales`: then its cells are problems.
    """
    given = Path(csv).expanduser()
    path = given.parent.resolve() / given.name  # DVC and git-annex link a table to a file in their cache
    name, known = name or path.stem, known_scales(scales)
    mapped = {column_key(ours): str(theirs) for ours, theirs in (columns or {}).items()}
    _check_mapping(mapped, known)
    table = read_table(path, required=list(({"file": "file", "patient": "patient"} | mapped).values()))
    if table.empty:
        raise MavidhError(f"The table {path} has a header and no rows.")
    # A column that is mapped to a name of ours is not read again under its own name.
    claimed = {column_key(theirs) for theirs in mapped.values()}
    further = {key: key for key in table if key not in claimed and _is_readable(key, known)}
    theirs = {ours: "" if ours in claimed - _SHARED else ours for ours in _PLAIN} | further | mapped

    cells = Cells(table, source=name, names=theirs["file"])
    films = _plain_columns(cells, theirs, path.parent)
    notes: list[str] = []
    for scale in known:
        asked = scale.reserved or scale in scales or bool(rating_ranges(scale, mapped))
        ratings, remarks = read_ratings(cells, scale, theirs, asked=asked)
        films, notes = films.join(ratings), notes + remarks
    films = films.join(_optional_columns(cells, theirs))
    for row, modality in cells.text(theirs["modality"]).items():
        if not is_radiograph(modality):
            cells.complain(row, f"{theirs['modality']} is {modality!r}, but only radiographs can be used")
    films = join_readers(films, cells, theirs["reader"], known)
    # Such as a line of units under the header, or of totals at the foot.
    for row in films.index[films["patient"] == ""]:
        cells.complain(row, "the row names no patient; if it is not a film, delete it")

    read = {column_key(column) for column in theirs.values()}
    unread = tuple(key for key in table if key not in read and table[key].ne("").any())
    notes += unread_notes(unread, table.attrs["unnamed"], known)
    notes += repeated_file_notes(films["file"], unread)
    return Cohort(
        name,
        films,
        problems=tuple(dict.fromkeys(cells.problems)),  # two of our columns may be read from one of theirs
        skip_unusable=skip_unusable,
        scales=tuple(known),
        notes=tuple(f"{name}: {note}" for note in notes),
        unread=unread,
    )


def _is_readable(column: str, scales: Sequence[Scale]) -> bool:
    return is_optional_column(column) or any(rating_ranges(scale, [column]) for scale in scales)


def _check_mapping(mapped: Mapping[str, str], scales: Sequence[Scale]) -> None:
    if unknown := [ours for ours in mapped if ours not in _PLAIN and not _is_readable(ours, scales)]:
        ratings = [rating for scale in scales for rating in scale.ranges]
        raise MavidhError(
            f"The column mapping names {unknown[0]!r}, which is not a column of a cohort. "
            f"They are: {', '.join(_PLAIN)}; any that starts with lab_, peer_ or subset_; "
            f"and the ratings {', '.join(ratings)}, each of which may end in _reader_NAME. "
            "Declare another scale with task=FILE.yaml or scales=[FILE.yaml]."
        )


def _plain_columns(cells: Cells, theirs: Mapping[str, str], folder: Path) -> pd.DataFrame:
    names, patients = cells.text(theirs["file"]), cells.ids(theirs["patient"])
    films = pd.DataFrame(
        {
            "file": names.map(lambda written: locate(written, folder)),
            "name": names,
            "row": names.index,
            "patient": patients,
            "label": cells.answers(theirs["label"]),
            "projection": cells.projections(theirs["projection"]),
            "sex": cells.sexes(theirs["sex"]),
            **timeline(cells, theirs, patients),
        }
    )
    has_outcome = cells.has(theirs["went_icu"])
    return films.assign(went_icu=cells.answers(theirs["went_icu"]) if has_outcome else films["label"])


def _optional_columns(cells: Cells, theirs: Mapping[str, str]) -> pd.DataFrame:
    subsets = Columns.of(theirs).subsets.values()
    return pd.DataFrame(
        {
            ours: cells.answers(column).eq(1)
            if ours in subsets
            else cells.numbers(column, limits=ours.startswith("lab_"))
            for ours, column in theirs.items()
            if is_optional_column(ours)
        }
    )
