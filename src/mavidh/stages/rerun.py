"""Repeat a run from the config that it logged."""

import math
import sys
from collections.abc import Iterator
from contextlib import chdir, contextmanager, nullcontext, redirect_stdout
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from omegaconf import DictConfig, OmegaConf

from mavidh.errors import MavidhError
from mavidh.evaluation.tables import SCORES
from mavidh.project import project_root
from mavidh.stages.cache import stage_folder
from mavidh.stages.code import code_tags
from mavidh.stages.evaluate import evaluate
from mavidh.stages.fit import SEGMENTER_RUN, fit
from mavidh.stages.left_out import count_left_out
from mavidh.stages.prepare import Data, prepare
from mavidh.stages.segmenter import TrainedSegmenter, segmenter_experiment, train_segmenter, try_segmenter
from mavidh.stages.settings import loggable
from mavidh.tracking.runs import KEY, PARENT, SWEEP, TRIAL, Run

TOLERANCE = 1e-6  # sums in another order, as with another number of threads, differ by less


def rerun(run: Run, *, data_dir: Path | None = None, from_scratch: bool = False) -> Run:
    """Its own work is done anew. What came before it, such as the segmenter, only if `from_scratch`."""
    config, tags = run.config(), run.tags
    if SWEEP in tags:
        raise MavidhError(f"The run {run.id} is a sweep: name one of its trials.")
    if PARENT in tags and TRIAL not in tags:
        raise MavidhError(f"The run {run.id} is one fold: name its parent, {tags[PARENT]}.")
    cfg = OmegaConf.create(_with_data_dir(config, str(data_dir.resolve())) if data_dir else config)
    # Standard output is for the verdict, whose first line names the new run.
    with chdir(project_root()), redirect_stdout(sys.stderr):
        repeat = _repeat(run, cfg, from_scratch)
    repeat.set_tags({"mavidh.rerun_of": run.id, "mlflow.runName": f"{tags['mlflow.runName']} (rerun)"})
    return repeat


def changed_metrics(before: dict[str, float], after: dict[str, float]) -> dict[str, tuple[float, float]]:
    """A figure that could be computed before, and cannot now, has changed too."""
    pairs = {name: (value, after.get(name, math.nan)) for name, value in sorted(before.items())}
    return {name: pair for name, pair in pairs.items() if not math.isclose(*pair, abs_tol=TOLERANCE)}


def _repeat(run: Run, cfg: DictConfig, from_scratch: bool) -> Run:
    if "analysis" in cfg:
        from mavidh.paper.analysis import analyse

        return analyse(cfg)
    data = prepare(cfg)
    count_left_out(data.dropped)
    if SEGMENTER_RUN in run.tags:
        with _empty_cache(cfg) if from_scratch else nullcontext():
            repeat = fit(cfg, data, _train_aside(cfg, data) if from_scratch else None)
            if run.has(SCORES):
                evaluate(repeat)
        return repeat
    with _empty_cache(cfg):
        if TRIAL not in run.tags and (run.has("splits.csv") or not cfg.segmenter_folds):
            return _train_aside(cfg, data).run
        tags = data.tags() | code_tags()
        with Run.create(segmenter_experiment(cfg), None, config=loggable(cfg), tags=tags).active() as repeat:
            try_segmenter(cfg, data, repeat)
        return repeat


def _train_aside(cfg: DictConfig, data: Data) -> TrainedSegmenter:
    """Its run must not pass for that of the weights in the real cache."""
    segmenter = train_segmenter(cfg, data)
    segmenter.run.set_tags({KEY: segmenter.run.id})
    return segmenter


@contextmanager
def _empty_cache(cfg: DictConfig) -> Iterator[None]:
    (parent := stage_folder(cfg, "reruns")).mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=parent) as scratch:
        cfg.cache_dir = str(Path(cfg.cache_dir, "reruns", Path(scratch).name))
        yield


def _with_data_dir(node: Any, folder: str) -> Any:
    """The logged config is resolved, so it holds the folder in several places."""
    if not isinstance(node, dict):
        return node
    return {key: folder if key == "data_dir" else _with_data_dir(each, folder) for key, each in node.items()}
