"""A user's own cohort, from a CSV or an .xlsx with one row a film."""

import os
from collections.abc import Mapping
from pathlib import Path
from unicodedata import normalize

import pandas as pd

from mavidh.data.cohort import COLUMNS, RATINGS, ZONES, Cohort
from mavidh.data.table.cells import Cells, is_radiograph
from mavidh.data.table.header import column_key
from mavidh.data.table.spreadsheet import read_table
from mavidh.data.table.timeline import timeline
from mavidh.errors import MavidhError

_KNOWN = (*(column for column in COLUMNS if column not in ("name", "row")), "date", "modality")
_PREFIXES = ("lab_", "peer_", "subset_")


def load_table(
    csv: str | Path,
    *,
    columns: Mapping[str, str] | None = None,
    name: str | None = None,
    skip_unusable: bool = False,
) -> Cohort:
    """Load a cohort whose files are named relative to the table. `columns` maps our names to the table's.

    A cell that cannot be read becomes unknown and is kept in `Cohort.problems`, for the checks to list.
    """
    path = Path(csv).expanduser().resolve()
    mapped = {column_key(ours): str(theirs) for ours, theirs in (columns or {}).items()}
    if unknown := [ours for ours in mapped if ours not in _KNOWN and not ours.startswith(_PREFIXES)]:
        raise MavidhError(
            f"The column mapping names {unknown[0]!r}, which is not a column of a cohort. "
            f"They are: {', '.join(_KNOWN)}, and any that starts with {', '.join(_PREFIXES)}."
        )
    table = read_table(path, required=list(({"file": "file", "patient": "patient"} | mapped).values()))
    if table.empty:
        raise MavidhError(f"The table {path} has a header and no rows.")
    further = [key for key in table if key.startswith(_PREFIXES)]
    claimed = {column_key(theirs) for theirs in mapped.values()}
    theirs = {ours: ours for ours in _KNOWN} | {key: key for key in further if key not in claimed} | mapped

    name = name or path.stem
    cells = Cells(table, source=name, names=theirs["file"])
    names = cells.text(theirs["file"])
    patients = cells.ids(theirs["patient"])
    films = pd.DataFrame(
        {
            "file": names.map(lambda written: _locate(written, path.parent)),
            "name": names,
            "row": table.index,
            "patient": patients,
            "label": cells.answers(theirs["label"]),
            "projection": cells.projections(theirs["projection"]),
            "sex": cells.sexes(theirs["sex"]),
            **timeline(cells, theirs, patients),
            **{column: cells.numbers(theirs[column]) for column in RATINGS},
        }
    )
    has_outcome = column_key(theirs["went_icu"]) in table
    films["went_icu"] = cells.answers(theirs["went_icu"]) if has_outcome else films["label"]
    films["brixia"] = films["brixia"].fillna(films[list(ZONES)].sum(axis=1, skipna=False))
    for ours, column in theirs.items():
        if ours.startswith(_PREFIXES):
            films[ours] = cells.answers(column).eq(1) if ours.startswith("subset_") else cells.numbers(column)
    # Such as a line of units under the header, or of totals at the foot.
    for row in films.index[films["patient"] == ""]:
        cells.complain(row, "the row names no patient; if it is not a film, delete it")
    for row, modality in cells.text(theirs["modality"]).items():
        if not is_radiograph(modality):
            cells.complain(row, f"{theirs['modality']} is {modality!r}, but only radiographs can be used")
    # Two of our columns may be read from one of the table's.
    return Cohort(name, films, problems=tuple(dict.fromkeys(cells.problems)), skip_unusable=skip_unusable)


def _locate(written: str, folder: Path) -> str:
    if not written:
        return ""
    # Windows separates folders with backslashes, and macOS stores accents as characters of their own.
    written = written.replace("\\", "/")
    spellings = (normalize("NFC", written), normalize("NFD", written))
    found = next((name for name in (written, *spellings) if os.path.lexists(folder / name)), spellings[0])
    return os.path.normpath(folder / found)
