"""A run as a folder, which can travel to a project with another store."""

import json
from collections.abc import Mapping
from pathlib import Path

from mavidh.project import local_database
from mavidh.tracking.runs import CONFIG, Run, read_config, search_runs
from mavidh.tracking.store import client, experiment_id

_RECORD = "run.json"
_ORIGIN = "mavidh.copy_of"
STANDS_FOR = "mavidh.stands_for"  # on a run that has another's bundle and figures, and not its settings


def copies_of(run_id: str) -> list[Run]:
    """The finished runs that took that run's place in this store, whole copies first."""
    if not run_id.isalnum():  # it comes from a bundle's lineage, and filters have no way to escape a quote
        return []
    queries = (f"tags.`{tag}` = '{run_id}' and status = 'FINISHED'" for tag in (_ORIGIN, STANDS_FOR))
    return [Run(run.info.run_id) for query in queries for run in search_runs(query, deleted=True)]


def run_or_copy(run_id: str) -> Run | None:
    """Asking makes no store where there is none."""
    if (database := local_database()) and not database.is_file():
        return None
    return Run.find(run_id) or next(iter(copies_of(run_id)), None)


def is_or_copies(run: Run, run_id: str) -> bool:
    return run_id == run.id or run_id in map(run.tags.get, (_ORIGIN, STANDS_FOR))


def export_run(run: Run, folder: Path) -> None:
    """Its artifacts, tags and last metrics."""
    folder.mkdir(parents=True, exist_ok=True)
    run.download("", folder)
    record = {
        "id": run.id,
        "experiment": client().get_experiment(client().get_run(run.id).info.experiment_id).name,
        # Those of DVC are hashes of this very folder.
        "tags": {name: value for name, value in run.tags.items() if not name.startswith("dvc.")},
        "metrics": run.metrics,
    }
    (folder / _RECORD).write_text(json.dumps(record, indent=2, sort_keys=True))


def import_run(folder: Path, tags: Mapping[str, str]) -> Run:
    """The exported run if this store has it, and otherwise a copy of it, made once, with `tags` added."""
    record = json.loads((folder / _RECORD).read_bytes())
    if (own := Run.find(record["id"])) and client().get_run(own.id).info.lifecycle_stage == "active":
        return own
    query = f"tags.`{_ORIGIN}` = '{record['id']}' and status = 'FINISHED'"
    if copies := client().search_runs([experiment_id(record["experiment"])], query, max_results=1):
        return Run(copies[0].info.run_id)
    config, tags = (
        read_config((folder / CONFIG).read_bytes(), record["tags"]),
        {**record["tags"], **tags, _ORIGIN: record["id"]},
    )
    with Run.create(record["experiment"], None, config=config, tags=tags).active() as run:
        run.log_figures(record["metrics"])
        run.log_folder(folder)
    return run
