"""What the registered versions need of the store, and the runs that are left over."""

import re
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Self

from mlflow.entities import Run as StoredRun
from mlflow.entities.model_registry import ModelVersion

from mavidh.errors import MavidhError
from mavidh.project import DATABASE, local_database, project_root
from mavidh.registry.backup import RESTORED_RUN
from mavidh.registry.evidence import added_evidence, stored_manifest
from mavidh.registry.versions import pipeline_models
from mavidh.tracking.provenance import USER, VERSION, user_name
from mavidh.tracking.runs import KEY, PARENT, SWEEP, Run, every_page, is_running, search_runs
from mavidh.tracking.store import client

DAY = 86_400  # seconds
_RUN_ID = re.compile(r"\b[0-9a-f]{32}\b")
_PART_RUN = re.compile(r"mavidh\.\w+_run")  # a tag that names the run of a segmenter or a network


@dataclass(frozen=True)
class Needs:
    """`runs` are all in the store by id, those in MLflow's bin too."""

    versions: list[ModelVersion]
    runs: dict[str, StoredRun]
    needed: set[str]

    @classmethod
    def read(cls) -> Self:
        # Versions are read last, so that one registered meanwhile protects its run.
        runs = {run.info.run_id: run for run in search_runs("", deleted=True)}
        versions = list(every_page(client().search_model_versions))
        named = [
            run_id
            for version in versions
            for run_id in (
                *(version.run_id, version.tags.get(RESTORED_RUN), *added_evidence(version).values()),
                *_RUN_ID.findall(version.source or ""),
            )
        ]
        return cls(versions, runs, _reachable(named, runs, _leans_on))

    @property
    def pipeline_versions(self) -> list[ModelVersion]:
        names = pipeline_models()
        return [version for version in self.versions if version.name in names]

    @property
    def binned(self) -> list[StoredRun]:
        """The runs that a version needs, and that `mlflow gc` would purge."""
        return [self.runs[run_id] for run_id in sorted(self.needed) if is_binned(self.runs[run_id])]

    @property
    def unfinished_sweeps(self) -> set[str]:
        sweeps = (run for run in self.runs.values() if SWEEP in run.data.tags and not is_binned(run))
        return {run.info.run_id for run in sweeps if run.info.status != "FINISHED"}

    def keys(self) -> set[str]:
        """The names in the cache of the parts that the needed runs trained."""
        tags = (tag for run_id in self.needed for tag in self.runs[run_id].data.tags.items())
        return {value for name, value in tags if name == KEY or name.startswith(f"{KEY}.")}

    def graphs(self) -> set[str]:
        """The hashes of the files that versions hold."""
        hashes = {version.tags.get("sha256", "") for version in self.versions}
        for version in self.pipeline_versions:
            if (run_id := version.tags.get(RESTORED_RUN, version.run_id)) in self.runs:
                with suppress(MavidhError, ValueError):  # a version has its own copy of each
                    hashes |= set(stored_manifest(Run(run_id)).get("files", {}).values())
        return hashes

    def spare(self, *, before: float, unfinished: bool) -> list[StoredRun]:
        """The runs that may go, oldest first. A sweep or a set of folds goes whole or not at all.

        They ended `before` that time, in seconds. A run that did not finish goes only if `unfinished`.
        """
        user = None
        if local_database() != project_root() / DATABASE:
            # No lock shows the jobs of a shared store, and one may be about to evaluate a finished run.
            user, before = user_name(), min(before, time.time() - DAY)

        def stays(run: StoredRun) -> bool:
            info, tags = run.info, run.data.tags
            if VERSION not in tags or user not in (None, tags.get(USER)):
                return True
            if (info.end_time or info.start_time) / 1000 > before:
                return True
            can_resume = info.status != "FINISHED" and PARENT not in tags and not unfinished
            return not is_binned(run) and (is_running(run) or can_resume)

        children = defaultdict(list)
        for run_id, run in self.runs.items():
            children[run.data.tags.get(PARENT)].append(run_id)
        staying = [*self.needed, *(run_id for run_id, run in self.runs.items() if stays(run))]
        kept = _reachable(
            staying,
            self.runs,
            lambda run: [*_leans_on(run), run.data.tags.get(PARENT), *children[run.info.run_id]],
        )
        spare = (run for run_id, run in self.runs.items() if run_id not in kept)
        return sorted(spare, key=lambda run: run.info.start_time)


def is_binned(run: StoredRun) -> bool:
    return run.info.lifecycle_stage == "deleted"


def _leans_on(run: StoredRun) -> Iterator[str]:
    """The runs that trained its parts, and those that it took parts from."""
    yield from (value for tag, value in run.data.tags.items() if _PART_RUN.fullmatch(tag))
    for value in run.data.params.values():
        yield from _RUN_ID.findall(value) if value.startswith("runs:/") else ()


def _reachable(
    start: Iterable[str | None],
    runs: dict[str, StoredRun],
    links: Callable[[StoredRun], Iterable[str | None]],
) -> set[str]:
    found, waiting = set[str](), list(start)
    while waiting:
        if (run_id := waiting.pop()) and run_id in runs and run_id not in found:
            found.add(run_id)
            waiting += links(runs[run_id])
    return found
