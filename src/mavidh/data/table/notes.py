"""Tell the user what was not read in a table, and how to have it read."""

import re
from collections.abc import Sequence

import pandas as pd

from mavidh.data.columns import resembles
from mavidh.tasks.scale import Scale


def mapping(ours: str, theirs: str) -> str:
    """The setting that maps a column, as it is typed in a shell."""
    plain = re.fullmatch(r"[a-z0-9_]+", theirs)
    return f"+data.columns.{ours}={theirs}" if plain else f"""'+data.columns.{ours}="{theirs}"'"""


def resembled_scale(column: str, scales: Sequence[Scale]) -> Scale | None:
    """The longest name wins, as `mrale_2` holds `rale` too."""
    alike = [scale for scale in scales if resembles(column, scale.name)]
    return max(alike, key=lambda scale: len(scale.name), default=None)


def unread_notes(unread: Sequence[str], unnamed: Sequence[int], scales: Sequence[Scale]) -> list[str]:
    """A note for the columns that look like each scale's ratings, and one for the rest."""
    alike = {column: resembled_scale(column, scales) for column in unread}
    notes = []
    for scale in scales:
        if columns := [column for column in unread if alike[column] is scale]:
            notes.append(
                f"not read, though named like ratings: {', '.join(columns)}. {scale.title} is read from "
                f"{', '.join(scale.ranges)}, and one reader's from {scale.name}_reader_NAME. Map a column "
                f"as in {mapping(scale.name, columns[0])}, or declare another scale with task=FILE.yaml or "
                "scales=[FILE.yaml]."
            )
    if others := [column for column in unread if alike[column] is None]:
        notes.append(
            f"not read: {', '.join(others)}. Map a column as in {mapping('NAME', others[0])}; if it holds "
            "ratings, declare their scale with task=FILE.yaml or scales=[FILE.yaml]."
        )
    return notes + [f"column {number} has no name in the header, so it is not read." for number in unnamed]


def repeated_file_notes(files: pd.Series, unread: Sequence[str]) -> list[str]:
    """A column that was not read may tell the rows' readers apart."""
    if not (unread and files[files != ""].duplicated().any()):
        return []
    return [
        f"some files have several rows. If each is one reader's, say whose: {mapping('reader', 'COLUMN')}."
    ]
