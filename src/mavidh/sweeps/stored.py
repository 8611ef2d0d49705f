"""The leaderboard that a sweep left in its run. Reading it needs no training library."""

import io

import pandas as pd

from mavidh.errors import MavidhError
from mavidh.evaluation.tables import as_given
from mavidh.serving.locate import require_store
from mavidh.text_table import Cell
from mavidh.tracking.runs import PARENT, SWEEP, TRIAL, Run, search_runs

LEADERBOARD = "leaderboard.csv"
_TEXT = ("name", "note", "state", "run")


def read_leaderboard(run_id: str | None) -> list[dict[str, Cell]]:
    """A record for each trial, best first. `run_id` is a sweep's or a trial's; None means the newest."""
    require_store("a leaderboard")
    sweep = _sweep_of(Run.get(run_id)) if run_id else _newest()
    if not sweep.has(LEADERBOARD):
        raise MavidhError(f"The sweep {sweep.id} has not ended. This continues it: {sweep.tags[SWEEP]}")
    cells = pd.read_csv(io.BytesIO(sweep.read(LEADERBOARD)), dtype=str, keep_default_na=False).map(as_given)
    table = pd.DataFrame({column: _typed(cells[column], is_text=column in _TEXT) for column in cells})
    return table.to_dict("records")


def _typed(cells: pd.Series, *, is_text: bool) -> pd.Series:
    """Numbers, if every cell that is not empty is one. A setting may mix them with words."""
    numbers = pd.to_numeric(cells, errors="coerce")
    if not is_text and (numbers.notna() | cells.eq("")).all():
        return numbers.convert_dtypes().astype(object).where(numbers.notna(), None)
    return cells.astype(object).where(cells != "", None)


def _sweep_of(run: Run) -> Run:
    if SWEEP in (tags := run.tags):
        return run
    if TRIAL in tags:
        return Run.get(tags[PARENT])
    raise MavidhError(f"The run {run.id} is no sweep, and no trial of one.")


def _newest() -> Run:
    for run in search_runs(f"tags.`{SWEEP}` LIKE '%' and status = 'FINISHED'"):
        return Run(run.info.run_id)
    raise MavidhError("No sweep has ended in this store: `mavidh fit -m scorer=logistic,tree` makes one.")
