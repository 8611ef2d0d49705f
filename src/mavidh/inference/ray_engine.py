"""Scoring an archive on Ray Data: on the cluster that `RAY_ADDRESS` names, or else on this machine."""

import logging
import os
import pickle
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

from mavidh.errors import MavidhError
from mavidh.inference.pipeline import Pipeline
from mavidh.inference.threads import cores

# Ray reads these when it is imported. Without the second, a Ray started here listens on every interface.
os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
if not os.environ.get("RAY_ADDRESS"):
    os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
try:
    import ray.data
except ModuleNotFoundError as error:
    raise MavidhError("`--engine ray` needs Ray: install the extra `ray`.") from error

FILES_A_TASK = 16  # what a lost worker has to do again
RETRIES = 3  # Ray Data's default would retry for ever a file that kills its worker


@dataclass
class Job[Result]:
    """It carries the model itself, so workers need no registry, and an alias that moves changes nothing."""

    bundle: dict[str, bytes]
    score: Callable[[Pipeline, Path], Result]
    shared: Sequence[Path]  # must be on every node


class Worker:
    def __init__(self, job: ray.ObjectRef):
        self._job: Job = ray.get(job)

    @cached_property
    def _pipeline(self) -> Pipeline:
        if missing := [path for path in self._job.shared if not path.exists()]:
            raise MavidhError(f"The node {ray.util.get_node_ip_address()} does not have {missing[0]}")
        with TemporaryDirectory() as folder:
            for name, content in self._job.bundle.items():
                Path(folder, name).write_bytes(content)
            return Pipeline(Path(folder))

    def __call__(self, row: dict[str, Any]) -> dict[str, bytes]:
        try:
            return {"outcome": pickle.dumps(self._job.score(self._pipeline, Path(os.fsdecode(row["file"]))))}
        except (MavidhError, OSError) as error:  # Ray would bury it in tracebacks
            return {"outcome": pickle.dumps(error)}


def score_on_ray[Result](job: Job[Result], files: Sequence[Path]) -> Iterator[Result]:
    """What the job gives for each of `files`, in order."""
    if not files:
        return
    with _connection():
        context = ray.data.DataContext.get_current()
        context.execution_options.preserve_order = True
        context.enable_progress_bars = context.print_on_execution_start = False
        rows = [{"file": os.fsencode(file.absolute())} for file in files]  # a name need not be UTF-8
        dataset = ray.data.from_items(rows, override_num_blocks=-(-len(rows) // FILES_A_TASK))
        with warnings.catch_warnings(action="ignore"):  # Ray deprecates the only way to limit retries
            scored = dataset.map(
                Worker,
                fn_constructor_args=[ray.put(job)],
                compute=ray.data.ActorPoolStrategy(initial_size=_workers(dataset.num_blocks())),
                num_cpus=1,
                max_task_retries=RETRIES,
            )
        for batch in scored.iter_batches(batch_size=None, batch_format="pyarrow"):
            for outcome in map(pickle.loads, batch["outcome"].to_pylist()):
                if isinstance(outcome, Exception):
                    raise outcome
                yield outcome


def _workers(tasks: int) -> int:
    """To begin with; the pool grows with an autoscaling cluster."""
    return max(1, min(tasks, int(ray.available_resources().get("CPU", 0))))


@contextmanager
def _connection() -> Iterator[None]:
    quiet: dict[str, Any] = {"log_to_driver": False, "logging_level": logging.ERROR}
    try:
        if address := os.environ.get("RAY_ADDRESS"):
            ray.init(address, **quiet)
        else:
            # Even with the dashboard and usage statistics off, that server asks clouds' metadata addresses.
            with patch("ray._private.node.Node.start_api_server"):
                ray.init("local", num_cpus=cores(), include_dashboard=False, **quiet)
        yield
    except ray.exceptions.RayError as error:
        cause = str(error).strip().splitlines()[-1]
        raise MavidhError(f"Ray failed, and --resume continues from the rows written: {cause}") from error
    finally:
        ray.shutdown()
