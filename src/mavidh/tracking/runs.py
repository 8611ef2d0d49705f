"""MLflow runs: starting them, logging to them, and finding them again."""

import csv
import io
import json
import math
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

from mlflow.entities import Dataset, DatasetInput, InputTag, Metric, Param, RunTag, ViewType
from mlflow.entities import Run as StoredRun
from mlflow.exceptions import MlflowException

from mavidh import __version__
from mavidh.errors import MavidhError, redact
from mavidh.inference.bundle import MANIFEST
from mavidh.tracking.headlines import worth_a_metric
from mavidh.tracking.local_paths import restore_paths, shorten_paths
from mavidh.tracking.migrations import migrate_config
from mavidh.tracking.processes import ended_processes, has_ended, this_process
from mavidh.tracking.provenance import USER, VERSION, git_state, user_name
from mavidh.tracking.shared_graphs import share_graphs
from mavidh.tracking.store import client, experiment_id, write_shared

CONFIG = "config.json"
FIGURES = "metrics.csv"
KEY = "mavidh.key"  # the digest of a run's inputs
FAILURE = "mavidh.failure"
PARENT = "mlflow.parentRunId"
SWEEP = "mavidh.sweep"  # on a sweep's own run: its command
TRIAL = "mavidh.trial"  # on each of its children: the number
SEGMENTER_RUN = "mavidh.segmenter_run"  # on a run whose segmenter was not taken from a version
NETWORK_RUN = "mavidh.network_run"  # on a run whose features were fine-tuned for it
COMMAND = "mavidh.command"  # on a run that no settings made: the command that did
_PROCESS = "mavidh.process"
_PATHS = "mavidh.local_paths"  # what the config's short paths stand for, as JSON
_SOURCE = {"mlflow.source.name": "mavidh", "mlflow.source.type": "LOCAL"}


@dataclass(frozen=True)
class Run:
    id: str

    @classmethod
    def create(
        cls, experiment: str, name: str | None, *, config: Mapping[str, Any], tags: Mapping[str, str]
    ) -> Self:
        """A new run that holds `config` whole, and flat as its parameters."""
        provenance = {USER: user_name(), VERSION: __version__, **_SOURCE, **git_state()}
        tags = {key: redact(value) for key, value in {**provenance, **tags, _PROCESS: this_process()}.items()}
        run = cls(client().create_run(experiment_id(experiment), tags=tags, run_name=name).info.run_id)
        run._log_config(config)
        if datasets := list(_datasets(tags)):
            write_shared(client().log_inputs, run.id, datasets, rows=len(datasets))
        return run

    @classmethod
    def resume_or_create(
        cls, experiment: str, name: str, *, config: Mapping[str, Any], tags: Mapping[str, str]
    ) -> Self:
        """The newest run with the key in `tags`, whatever became of it."""
        if (run := cls.latest(experiment, tags[KEY], finished=None)) is None:
            return cls.create(experiment, name, config=config, tags=tags)
        if not run.has(CONFIG):
            run._log_config(config)
        return run

    @classmethod
    def get(cls, run_id: str) -> Self:
        if (run := cls.find(run_id)) is None:
            raise MavidhError(f"Cannot open the run {run_id}: this store has no such run.")
        return run

    @classmethod
    def find(cls, run_id: str) -> Self | None:
        """None if the store says that it has no such run. MLflow's other errors pass through."""
        if not run_id.isalnum():
            return None
        try:
            return cls(client().get_run(run_id).info.run_id)
        except MlflowException as error:
            if error.error_code == "RESOURCE_DOES_NOT_EXIST":
                return None
            raise

    @classmethod
    def latest(cls, experiment: str, key: str, *, finished: bool | None = True) -> Self | None:
        """The newest run whose `KEY` tag is `key`."""
        query = f"tags.`{KEY}` = '{key}'"
        if finished is not None:
            query += f" and status {'=' if finished else '!='} 'FINISHED'"
        found = client().search_runs([experiment_id(experiment)], query, max_results=1)
        return cls(found[0].info.run_id) if found else None

    @contextmanager
    def active(self) -> Iterator[Self]:
        """Marks the run as running, then as finished, or as failed with the reason."""
        before = client().get_run(self.id)
        if before.info.status != "RUNNING" or before.data.tags.get(_PROCESS) != this_process():
            self.set_tags({_PROCESS: this_process()})
            client().update_run(self.id, status="RUNNING")
        if FAILURE in before.data.tags:
            client().delete_tag(self.id, FAILURE)
        try:
            yield self
        except BaseException as error:
            self.end("FAILED" if isinstance(error, Exception) else "KILLED", reason_of(error))
            raise
        client().set_terminated(self.id)

    def end(self, status: str, reason: str) -> None:
        self.set_tags({FAILURE: reason})
        client().set_terminated(self.id, status)

    @property
    def status(self) -> str:
        return client().get_run(self.id).info.status

    @property
    def artifacts_uri(self) -> str:
        return client().get_run(self.id).info.artifact_uri

    @property
    def metrics(self) -> dict[str, float]:
        """MLflow's metrics, and the other figures that `log_figures` was given."""
        rows = csv.DictReader(self.read(FIGURES).decode().splitlines()) if self.has(FIGURES) else ()
        return {row["metric"]: float(row["value"]) for row in rows} | self.logged_metrics

    @property
    def logged_metrics(self) -> dict[str, float]:
        """Those that MLflow shows, and can search by."""
        return client().get_run(self.id).data.metrics

    @property
    def tags(self) -> dict[str, str]:
        return client().get_run(self.id).data.tags

    def history(self, metric: str) -> dict[int, float]:
        """By step. Of a step that was replayed after an interruption, the last value."""
        points = sorted(client().get_metric_history(self.id, metric), key=lambda point: point.timestamp)
        return dict(sorted({point.step: point.value for point in points}.items()))

    def config(self) -> dict[str, Any]:
        """The config that the run logged, with its full paths and today's names for what has moved."""
        return read_config(self.read(CONFIG), self.tags)

    def set_tags(self, tags: Mapping[str, str]) -> None:
        client().log_batch(self.id, tags=[RunTag(key, redact(value)) for key, value in tags.items()])

    def log_metrics(self, metrics: Mapping[str, float], step: int = 0) -> None:
        """Figures that could not be computed are left out."""
        now = int(time.time() * 1000)
        known = [
            Metric(name, float(value), now, step) for name, value in metrics.items() if math.isfinite(value)
        ]
        client().log_batch(self.id, metrics=known)

    def log_figures(self, figures: Mapping[str, float]) -> None:
        """All go into a table. Only the headlines become metrics too, as hundreds would bury them."""
        known = {name: float(value) for name, value in figures.items() if math.isfinite(value)}
        table = io.StringIO()
        csv.writer(table, lineterminator="\n").writerows(
            [("metric", "value"), *sorted((self.metrics | known).items())]
        )
        client().log_text(self.id, table.getvalue(), FIGURES)
        logged = self.logged_metrics  # none of which may keep an older value
        shown = worth_a_metric(known) | (known.keys() & logged.keys())
        self.log_metrics({name: known[name] for name in shown if known[name] != logged.get(name)})

    def log_folder(self, folder: Path, name: str | None = None) -> None:
        client().log_artifacts(self.id, str(folder), name)
        if any(folder.rglob(MANIFEST)):  # a bundle is whole once it has its manifest
            share_graphs()

    def log_file(self, file: Path) -> None:
        client().log_artifact(self.id, str(file))

    def has(self, artifact: str) -> bool:
        folder = artifact.rpartition("/")[0] or None
        return any(each.path == artifact for each in client().list_artifacts(self.id, folder))

    def download(self, artifact: str, folder: Path) -> Path:
        try:
            return Path(client().download_artifacts(self.id, artifact, str(folder)))
        except (MlflowException, OSError) as error:
            if self.has(artifact):  # an outage must not pass for missing evidence
                raise
            raise MavidhError(f"The run {self.id} has no {artifact}: {error}") from error

    def read(self, artifact: str) -> bytes:
        with TemporaryDirectory() as scratch:
            return self.download(artifact, Path(scratch)).read_bytes()

    def _log_config(self, config: Mapping[str, Any]) -> None:
        shown, full_paths = shorten_paths(json.loads(redact(json.dumps(config))))
        params = [Param(*each) for each in flatten(shown).items()]
        tags = [RunTag(_PATHS, json.dumps(full_paths))] if full_paths else []
        client().log_batch(self.id, params=params, tags=tags)
        client().log_text(self.id, json.dumps(shown, indent=2), CONFIG)


def read_config(logged: bytes, tags: Mapping[str, str]) -> dict[str, Any]:
    """From a run's `config.json` and its tags."""
    return migrate_config(restore_paths(json.loads(logged), json.loads(tags.get(_PATHS, "{}"))))


def _datasets(tags: Mapping[str, str]) -> Iterator[DatasetInput]:
    """One for each pair of tags `data.ROLE` and `data.ROLE_hash`. None says where its films lie."""
    for tag, name in tags.items():
        if tag.startswith("data.") and (digest := tags.get(f"{tag}_hash")):
            dataset = Dataset(name[:500], digest[:36], "code", json.dumps({"tags": {}}))
            yield DatasetInput(dataset, [InputTag("mlflow.data.context", tag.removeprefix("data."))])


def every_page(search: Callable[..., Any]) -> Iterator[Any]:
    """All that one of the client's searches finds. A single call gives only the first page."""
    token = None
    while True:
        yield from (page := search(page_token=token))
        if not (token := page.token):
            return


def search_runs(query: str, *, deleted: bool = False) -> Iterator[StoredRun]:
    """In all experiments, newest first. With `deleted`, in MLflow's bin too."""
    view = ViewType.ALL if deleted else ViewType.ACTIVE_ONLY
    experiments = [each.experiment_id for each in every_page(partial(client().search_experiments, view))]
    return every_page(partial(client().search_runs, experiments, query, view))


def is_running(run: StoredRun) -> bool:
    """Not if its process was killed, although the run still says so."""
    return run.info.status == "RUNNING" and not has_ended(run.data.tags.get(_PROCESS, ""))


def close_abandoned_runs() -> None:
    """A process that is killed outright cannot end its runs, so the next one does."""
    with ended_processes() as ended:
        if ended:
            for run in list(search_runs("status = 'RUNNING'")):
                if run.data.tags.get(_PROCESS) in ended:
                    Run(run.info.run_id).end("KILLED", "Its process was killed.")


def reason_of(error: BaseException) -> str:
    if isinstance(error, KeyboardInterrupt | SystemExit):
        return "Interrupted."
    text = str(error) if isinstance(error, MavidhError) else f"{type(error).__name__}: {error}"
    return " ".join(redact(text).split())[:1000]


def flatten(config: Mapping[str, Any], prefix: str = "") -> dict[str, str]:
    """`{"scorer": {"C": 1}}` as `{"scorer.C": "1"}`. A group's own value is the option that was chosen."""
    flat: dict[str, str] = {}
    for key, value in config.items():
        if isinstance(value, Mapping):
            flat |= flatten(value, "" if prefix + key == "chosen" else f"{prefix}{key}.")
        elif key == "_target_":
            flat[f"{prefix}class"] = value.rpartition(".")[2]
        elif not key.startswith("_"):
            flat[prefix + key] = str(value)
    return flat
