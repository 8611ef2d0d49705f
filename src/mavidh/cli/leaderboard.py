"""`mavidh leaderboard`."""

import click

from mavidh.cli.formats import DATA_FORMATS, format_option
from mavidh.text_table import Cell, align, as_data, as_markdown


@click.command()
@click.argument("sweep", required=False, metavar="[SWEEP]")
@format_option
def leaderboard(sweep: str | None, form: str) -> int:
    """List every trial of a sweep, best first. SWEEP is its run's id or a trial's; default: the newest."""
    from mavidh.sweeps.stored import read_leaderboard

    trials = read_leaderboard(sweep)
    columns = list(trials[0])
    if form in DATA_FORMATS:
        print(as_data(trials, form, columns))
    else:
        rows = [columns, *([_shown(cell) for cell in trial.values()] for trial in trials)]
        print(as_markdown(rows) if form == "markdown" else align(rows))
    return 0


def _shown(cell: Cell) -> str:
    return "" if cell is None else str(cell)
