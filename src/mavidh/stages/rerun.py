"""Repeat a run from the config that it logged."""

import math
import sys
from collections.abc import Iterator
from contextlib import chdir, contextmanager, nullcontext, redirect_stdout
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from mavidh.errors import MavidhError
from mavidh.evaluation.metrics.objectives import NETWORK_OBJECTIVE
from mavidh.evaluation.tables import OUT_OF_FOLD, SCORES
from mavidh.project import project_root
from mavidh.stages.analysis import analyse
from mavidh.stages.bundle import has_bundle
from mavidh.stages.evaluate import evaluate
from mavidh.stages.fine_tune import network_experiment
from mavidh.stages.left_out import count_left_out
from mavidh.stages.runner import Runner
from mavidh.stages.segmenter import segmenter_experiment, try_segmenter
from mavidh.stages.settings import Settings
from mavidh.tracking.runs import KEY, PARENT, SEGMENTER_RUN, SWEEP, TRIAL, Run

TOLERANCE = 1e-6  # sums in another order, as with another number of threads, differ by less


def rerun(run: Run, *, data_dir: Path | None = None, from_scratch: bool = False) -> Run:
    """Its own work is done anew. What came before it, such as the segmenter, only if `from_scratch`."""
    tags = run.tags
    if SWEEP in tags:
        raise MavidhError(f"The run {run.id} is a sweep: name one of its trials.")
    if PARENT in tags and TRIAL not in tags:
        raise MavidhError(f"The run {run.id} is one fold: name its parent, {tags[PARENT]}.")
    settings = Runner.of(run).settings
    if data_dir:
        settings = Settings.parse(_with_data_dir(settings.config, str(data_dir.resolve())))
    # Standard output is for the verdict, whose first line names the new run.
    with chdir(project_root()), redirect_stdout(sys.stderr):
        repeat = _repeat(run, settings, from_scratch)
    repeat.set_tags({"mavidh.rerun_of": run.id, "mlflow.runName": f"{tags['mlflow.runName']} (rerun)"})
    return repeat


def changed_metrics(before: dict[str, float], after: dict[str, float]) -> dict[str, tuple[float, float]]:
    """A figure that could be computed before, and cannot now, has changed too."""
    pairs = {name: (value, after.get(name, math.nan)) for name, value in sorted(before.items())}
    return {name: pair for name, pair in pairs.items() if not math.isclose(*pair, abs_tol=TOLERANCE)}


def _repeat(run: Run, settings: Settings, from_scratch: bool) -> Run:
    if settings.analysis:
        return analyse(settings)
    if NETWORK_OBJECTIVE in run.metrics and not (has_bundle(run) or run.has(OUT_OF_FOLD)):
        return _repeat_network(settings, from_scratch)
    is_of_a_model = SEGMENTER_RUN in run.tags or bool(settings.take.segmenter)
    with _empty_cache(settings) if from_scratch or not is_of_a_model else nullcontext(settings) as settings:
        runner = Runner(settings)
        count_left_out(runner.data.dropped)
        if not is_of_a_model:
            return _repeat_segmenter(run, runner)
        if from_scratch:
            _set_aside(runner)
        repeat = runner.fit()
        if from_scratch and (network := runner.networks.features.run):
            network.set_tags({KEY: network.id})  # as with the segmenter's run
        if run.has(SCORES):
            evaluate(settings, runner.data, repeat)
        return repeat


def _repeat_network(settings: Settings, from_scratch: bool) -> Run:
    with _empty_cache(settings) as scratch:
        runner = Runner(scratch if from_scratch else settings)
        if from_scratch:
            _set_aside(runner)
        with Run.create(
            network_experiment(settings), None, config=settings.config, tags=runner.tags
        ).active() as repeat:
            runner.try_network(repeat, members=scratch.cache)
    return repeat


def _repeat_segmenter(run: Run, runner: Runner) -> Run:
    settings = runner.settings
    if TRIAL not in run.tags and (run.has("splits.csv") or not settings.segmenter_folds):
        repeat = _set_aside(runner)
        assert repeat
        return repeat
    experiment = segmenter_experiment(settings)
    with Run.create(experiment, None, config=settings.config, tags=runner.tags).active() as repeat:
        try_segmenter(settings, runner.data, repeat)
    return repeat


def _set_aside(runner: Runner) -> Run | None:
    """The segmenter's run, which must not pass for that of the weights in the real cache."""
    if run := runner.segmenter.run:
        run.set_tags({KEY: run.id})
    return run


@contextmanager
def _empty_cache(settings: Settings) -> Iterator[Settings]:
    (parent := settings.cache / "reruns").mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=parent) as scratch:
        cache_dir = str(Path(settings.cache_dir, "reruns", Path(scratch).name))
        yield Settings.parse(settings.config | {"cache_dir": cache_dir})


def _with_data_dir(node: Any, folder: str) -> Any:
    """The logged config is resolved, so it holds the folder in several places."""
    if not isinstance(node, dict):
        return node
    return {
        key: folder if key == "data_dir" else _with_data_dir(value, folder) for key, value in node.items()
    }
