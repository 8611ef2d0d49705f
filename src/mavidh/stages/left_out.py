"""Tell the terminal which films a run leaves out."""

import pandas as pd

_NAMED = 3


def count_left_out(dropped: pd.DataFrame) -> None:
    """A line for each set and reason, with its first few films. `dropped` is as in `Prepared`."""
    for (part, evidence), rows in dropped.groupby(["set", "evidence"], sort=False):
        names = [film.name or f"row {film.row}" for film in rows.head(_NAMED).itertuples()]
        films = f"{len(rows)} film{'s' * (len(rows) > 1)}"
        more = f" and {len(rows) - _NAMED} more" if len(rows) > _NAMED else ""
        print(f"left out of {part}: {films} ({evidence}): {', '.join(names)}{more}", flush=True)


def list_left_out(dropped: pd.DataFrame) -> None:
    """A line for each film."""
    for film in dropped.itertuples():
        row = "" if pd.isna(film.row) else f", row {film.row}"
        match = f" (see {film.match})" if film.match else ""
        print(f"left out of {film.set}{row} ({film.name}): {film.evidence}{match}")
