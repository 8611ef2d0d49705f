"""MLflow runs: starting them, logging to them, and finding them again."""

import json
import math
import subprocess
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from getpass import getuser
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

from mlflow.entities import Metric, Param, RunTag
from mlflow.exceptions import MlflowException

from mavidh import __version__
from mavidh.errors import MavidhError
from mavidh.tracking.store import client, experiment_id

CONFIG = "config.json"


@dataclass(frozen=True)
class Run:
    id: str

    @classmethod
    def create(
        cls, experiment: str, name: str | None, *, config: Mapping[str, Any], tags: Mapping[str, str]
    ) -> Self:
        """A new run that holds `config` whole, and flat as its parameters."""
        provenance = {"mlflow.user": getuser(), "mavidh.version": __version__, **git_state()}
        run = cls(
            client().create_run(experiment_id(experiment), tags=provenance | tags, run_name=name).info.run_id
        )
        client().log_batch(run.id, params=[Param(*each) for each in flatten(config).items()])
        client().log_text(run.id, json.dumps(config, indent=2), CONFIG)
        return run

    @classmethod
    def get(cls, run_id: str) -> Self:
        try:
            return cls(client().get_run(run_id).info.run_id)
        except MlflowException as error:
            raise MavidhError(f"Cannot open the run {run_id}: {error}") from error

    @classmethod
    def latest(cls, experiment: str, key: str, *, finished: bool = True) -> Self | None:
        """The newest run whose `mavidh.key` tag, the digest of its inputs, is `key`."""
        query = f"tags.`mavidh.key` = '{key}' and status {'=' if finished else '!='} 'FINISHED'"
        found = client().search_runs([experiment_id(experiment)], query, max_results=1)
        return cls(found[0].info.run_id) if found else None

    @contextmanager
    def active(self) -> Iterator[Self]:
        """Marks the run as running, then as finished, or as failed with the reason."""
        client().update_run(self.id, status="RUNNING")
        try:
            yield self
        except BaseException as error:
            self.set_tags({"mavidh.failure": f"{type(error).__name__}: {error}"[:1000]})
            client().set_terminated(self.id, "FAILED" if isinstance(error, Exception) else "KILLED")
            raise
        client().set_terminated(self.id)

    @property
    def metrics(self) -> dict[str, float]:
        return client().get_run(self.id).data.metrics

    @property
    def tags(self) -> dict[str, str]:
        return client().get_run(self.id).data.tags

    def history(self, metric: str) -> dict[int, float]:
        """By step. Of a step that was replayed after an interruption, the last value."""
        points = sorted(client().get_metric_history(self.id, metric), key=lambda point: point.timestamp)
        return dict(sorted({point.step: point.value for point in points}.items()))

    def config(self) -> dict[str, Any]:
        return json.loads(self.read(CONFIG))

    def set_tags(self, tags: Mapping[str, str]) -> None:
        client().log_batch(self.id, tags=[RunTag(*each) for each in tags.items()])

    def log_metrics(self, metrics: Mapping[str, float], step: int = 0) -> None:
        """Figures that could not be computed are left out."""
        now = int(time.time() * 1000)
        known = [
            Metric(name, float(value), now, step) for name, value in metrics.items() if math.isfinite(value)
        ]
        client().log_batch(self.id, metrics=known)

    def log_folder(self, folder: Path, name: str | None = None) -> None:
        client().log_artifacts(self.id, str(folder), name)

    def download(self, artifact: str, folder: Path) -> Path:
        try:
            return Path(client().download_artifacts(self.id, artifact, str(folder)))
        except (MlflowException, OSError) as error:
            raise MavidhError(f"The run {self.id} has no {artifact}: {error}") from error

    def read(self, artifact: str) -> bytes:
        with TemporaryDirectory() as scratch:
            return self.download(artifact, Path(scratch)).read_bytes()


def flatten(config: Mapping[str, Any], prefix: str = "") -> dict[str, str]:
    """`{"scorer": {"C": 1}}` as `{"scorer.C": "1"}`, with a `_target_` shown as its group's own value."""
    flat = {}
    for key, value in config.items():
        if isinstance(value, Mapping):
            flat |= flatten(value, f"{prefix}{key}.")
        elif key == "_target_":
            flat[prefix.rstrip(".")] = value.rpartition(".")[2]
        elif not key.startswith("_"):
            flat[prefix + key] = str(value)
    return flat


def git_state() -> dict[str, str]:
    """The commit of the checkout that this code runs from. An installed wheel has only its version."""
    checkout = Path(__file__).parents[3]
    if not (checkout / ".git").exists():
        return {}
    describe = ["git", "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
    commit, _, dirty = subprocess.run(
        describe, cwd=checkout, capture_output=True, text=True
    ).stdout.partition("-")
    return {"mlflow.source.git.commit": commit.strip(), "mavidh.uncommitted_changes": str(bool(dirty))}
