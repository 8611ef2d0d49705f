"""Find the runs and cache entries that no version needs, and remove them."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from mavidh.errors import MavidhError
from mavidh.project import project_root
from mavidh.registry.backup import back_up
from mavidh.registry.needs import DAY, Needs, StoredRun, is_binned
from mavidh.stages.cache_entries import SWEEPS, Entry, cache_entries
from mavidh.tracking.processes import PROCESSES, others_alive, starting_lock
from mavidh.tracking.purge import purge_run
from mavidh.tracking.store import client


@dataclass(frozen=True)
class Cleaning:
    """What would be removed. Finding it changes nothing."""

    needs: Needs
    runs: list[StoredRun]  # those in MLflow's bin too
    entries: list[Entry]
    not_ours: list[Entry]
    resumable: list[Entry]  # while there is one, no entry is removed

    @classmethod
    def find(cls, cache: Path, *, days: float, unfinished: bool) -> Self:
        """Of what is over `days` old. With `unfinished`, interrupted work is given up."""
        needs, before = Needs.read(), time.time() - days * DAY
        runs = needs.spare(before=before, unfinished=unfinished)
        run_ids, keys, graphs = {run.info.run_id for run in runs}, needs.keys(), needs.graphs()

        def is_spare(entry: Entry) -> bool:
            if entry.folder.parent.name == SWEEPS:  # one that this store does not know may be another's
                return entry.folder.name in run_ids
            is_a_part = entry.folder.name in keys or (bool(entry.graphs) and entry.graphs <= graphs)
            return not is_a_part and entry.changed <= before and (unfinished or not entry.can_resume)

        entries = list(cache_entries(cache))
        spare = [entry for entry in entries if entry.is_ours and is_spare(entry)]
        # Interrupted work goes on only from the very parts that it began with, and nothing records which.
        resumable = [
            entry
            for entry in entries
            if (entry.can_resume or entry.folder.name in needs.unfinished_sweeps) and not is_spare(entry)
        ]
        not_ours = [entry for entry in entries if not entry.is_ours]
        return cls(needs, runs, [] if resumable else spare, not_ours, resumable)

    def carry_out(self, *, purge: bool) -> list[str]:
        """Runs go to MLflow's bin, and with `purge` for good. Gives the ids of those that are in the bin."""
        for run in self.needs.binned:
            if client().get_experiment(run.info.experiment_id).lifecycle_stage == "deleted":
                client().restore_experiment(run.info.experiment_id)
            client().restore_run(run.info.run_id)
        for version in self.needs.pipeline_versions:
            back_up(version)
        for run in self.runs:
            if not is_binned(client().get_run(run.info.run_id)):
                client().delete_run(run.info.run_id)
        for entry in self.entries:
            entry.remove()
        return [run.info.run_id for run in self.runs if not (purge and purge_run(run.info.run_id))]


def running_jobs(cache: Path) -> int:
    """How many other processes use that cache or this project's store."""
    return max(len(others_alive(folder)) for folder in _process_folders(cache))


@contextmanager
def no_jobs(cache: Path) -> Iterator[None]:
    """Raises if a job is running. One that starts during the block waits for its end."""
    with ExitStack() as locks:
        for folder in _process_folders(cache):
            locks.enter_context(starting_lock(folder))
        if count := running_jobs(cache):
            raise MavidhError(
                f"Nothing was removed, as {count} mavidh process{'es are' if count > 1 else ' is'} using this"
                " cache or store. Try again when that has ended."
            )
        yield


def _process_folders(cache: Path) -> list[Path]:
    return sorted({(folder / PROCESSES).resolve() for folder in (cache, project_root() / "outputs")})
