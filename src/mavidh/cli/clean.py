"""`mavidh clean`."""

from collections.abc import Iterator
from contextlib import nullcontext
from datetime import datetime
from pathlib import Path
from textwrap import indent
from typing import TYPE_CHECKING

import click

from mavidh.cli.signals import exit_on_signals
from mavidh.errors import MavidhError
from mavidh.project import local_database, project_root
from mavidh.text_table import align

if TYPE_CHECKING:
    from mavidh.stages.cache_entries import Entry
    from mavidh.stages.clean import Cleaning


@click.command()
@click.option("--remove", is_flag=True, help="delete the entries, and move the runs to MLflow's bin")
@click.option("--purge", is_flag=True, help="as --remove, and delete the runs and their files for good")
@click.option("--older-than", type=click.FloatRange(0), default=0, metavar="DAYS", help="keep newer things")
@click.option("--unfinished", is_flag=True, help="also give up interrupted and failed work")
@click.option("--cache-dir", default="outputs", metavar="DIR", help="under the project's root")
def clean(remove: bool, purge: bool, older_than: float, unfinished: bool, cache_dir: str) -> int:
    """Show the runs and cache entries that no version needs. Only --remove or --purge changes anything."""
    if (database := local_database()) and not database.is_file():
        raise MavidhError(f"There is no {database}, so nothing says what the versions need.")

    from mavidh.stages.clean import Cleaning, no_jobs, running_jobs
    from mavidh.tracking.shared_graphs import repeated_bytes, share_graphs
    from mavidh.tracking.views import server_address

    if purge and server_address():
        raise MavidhError("A server purges its own runs: give --remove, and run `mlflow gc` on the server.")
    cache, removes = project_root() / Path(cache_dir).expanduser(), remove or purge
    with exit_on_signals(), no_jobs(cache) if removes else nullcontext():
        cleaning = Cleaning.find(cache, days=older_than, unfinished=unfinished)
        for section in _report(cleaning):
            print(section, flush=True)
        binned = cleaning.carry_out(purge=purge) if removes else []
        shared = share_graphs() if removes else repeated_bytes()
    count = len(cleaning.runs)
    entries = f"cache entries: {len(cleaning.entries)} ({_megabytes(_size(cleaning.entries))})"
    if shared:
        print(f"Keeping one copy of each graph {'freed' if removes else 'would free'} {_megabytes(shared)}.")
    if not removes:
        busy = " once the running job has ended" * bool(running_jobs(cache))
        print(f"Spare {entries}. Spare runs: {count}.")
        print(f"Nothing was changed. `mavidh clean --remove` removes what is spare{busy}.")
    elif purge:
        print(f"Deleted {entries}. Deleted runs: {count - len(binned)}.")
        for run_id in binned:
            print(f"{run_id} stays in MLflow's bin, as it holds a file that mavidh has no record of.")
    else:
        advice = " `mavidh clean --purge` frees their space." * bool(binned and not server_address())
        print(f"Deleted {entries}. Runs put in MLflow's bin: {count}.{advice}")
    return 0


def _report(cleaning: Cleaning) -> Iterator[str]:
    from mavidh.registry.needs import is_binned

    def day(seconds: float) -> str:
        return f"{datetime.fromtimestamp(seconds):%Y-%m-%d}"

    def runs(found: list) -> list[list[str]]:
        states = ("in the bin" if is_binned(run) else run.info.status.lower() for run in found)
        return [
            [run.info.run_id, day(run.info.start_time / 1000), state, run.info.run_name or ""]
            for run, state in zip(found, states, strict=True)
        ]

    def entries(found: list[Entry]) -> list[list[str]]:
        return [[entry.name, day(entry.changed), _megabytes(entry.size)] for entry in found]

    sections = {
        "Runs that no version needs": runs(cleaning.runs),
        "Cache entries that no version needs": entries(cleaning.entries),
        "Runs that a version needs, which --remove takes out of the bin": runs(cleaning.needs.binned),
        "The cache is kept whole, so that these can resume; --unfinished gives them up": entries(
            cleaning.resumable
        ),
        "Left alone, as they hold files that mavidh has no record of": entries(cleaning.not_ours),
    }
    for title, rows in sections.items():
        if rows:
            yield f"{title}:\n{indent(align(rows), '  ')}\n"


def _size(entries: list[Entry]) -> int:
    return sum(entry.size for entry in entries)


def _megabytes(size: int) -> str:
    return f"{size / 1e6:.1f} MB"
