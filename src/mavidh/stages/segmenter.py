"""Train the lung segmenter, unless one with the same data and settings is at hand."""

import json
import shutil
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from filelock import FileLock
from hydra.core.utils import env_override
from omegaconf import DictConfig

from mavidh.data.splits import patient_folds
from mavidh.errors import MavidhError
from mavidh.evaluation.metrics.objectives import SEGMENTER_OBJECTIVE, standard_error_of
from mavidh.inference.graph import Graph
from mavidh.inference.lungs import SEGMENTER
from mavidh.serving.connection import patience
from mavidh.stages.cache import build_once, digest, stage_folder
from mavidh.stages.code import code_digest, code_tags, target_digests
from mavidh.stages.left_out import log_left_out
from mavidh.stages.prepare import Data
from mavidh.stages.settings import build, loggable, plain
from mavidh.tracking.runs import FAILURE, KEY, PARENT, Run

_METRICS = "metrics.json"
_CHECKPOINTS = "checkpoints"
_EPOCH_DICE = "segmenter/validation_dice"

Pruner = Callable[[int, float], bool]  # whether an epoch's validation Dice is too poor to go on


class Pruned(BaseException):
    """Not an error: the run is marked KILLED."""


@dataclass(frozen=True)
class TrainedSegmenter:
    folder: Path
    run: Run

    @property
    def graph(self) -> Path:
        return self.folder / SEGMENTER

    @property
    def metrics(self) -> dict[str, float]:
        return json.loads((self.folder / _METRICS).read_bytes())

    @property
    def validation_metrics(self) -> dict[str, float]:
        """What a trial shows. With the test split's figures in its table, people would choose by them."""
        return {name: value for name, value in self.metrics.items() if name.startswith(SEGMENTER_OBJECTIVE)}


def segmenter_key(cfg: DictConfig, data: Data) -> str:
    code = code_digest(__name__), *target_digests(cfg.segmenter)
    return digest(data.hashes()["masks"], cfg.segmenter, cfg.trainer, cfg.seed, *code)


def segmenter_experiment(cfg: DictConfig) -> str:
    return f"{cfg.name}-segmenter"


def train_segmenter(cfg: DictConfig, data: Data) -> TrainedSegmenter:
    key, experiment = segmenter_key(cfg, data), segmenter_experiment(cfg)

    def new_run() -> Run:
        tags = {**data.tags(), **code_tags(), KEY: key}
        return Run.create(experiment, f"{data.names['masks']}-{key[:6]}", config=loggable(cfg), tags=tags)

    def train(folder: Path) -> None:
        interrupted = Run.latest(experiment, key, finished=False) if any(folder.iterdir()) else None
        with (interrupted or new_run()).active() as run:
            _train(cfg, data, folder, run, pruner=None)
            _log(folder, data, run)

    folder = build_once(stage_folder(cfg, "segmenter") / key, train, resumable=True)
    with FileLock(f"{folder}.lock"):
        if (run := Run.latest(experiment, key)) is None:  # it was trained as a trial, or for another store
            with new_run().active() as run:
                _log(folder, data, run)
    return TrainedSegmenter(folder, run)


def try_segmenter(cfg: DictConfig, data: Data, run: Run, pruner: Pruner | None = None) -> None:
    """Train within a run that the caller starts and ends, and log what segmenters are chosen by."""
    log_left_out(data.dropped, run)
    if cfg.segmenter_folds:
        _try_folds(cfg, data, run, pruner)
    else:
        _try_split(cfg, data, run, pruner)


def cross_validate_segmenter(cfg: DictConfig, data: Data) -> Run:
    """A run with a child for each of `segmenter_folds`, and their mean validation Dice."""
    tags = {**data.tags(), **code_tags(), KEY: digest(segmenter_key(cfg, data), cfg.segmenter_folds)}
    name = f"{data.names['masks']}, {cfg.segmenter_folds} folds"
    run = Run.resume_or_create(segmenter_experiment(cfg), name, config=loggable(cfg), tags=tags)
    if run.status != "FINISHED":
        with run.active():
            try_segmenter(cfg, data, run)
    return run


def fold_tables(masks: pd.DataFrame, *, folds: int, seed: int) -> list[pd.DataFrame]:
    """The mask set, once with each fold of its patients as 'validation'. The test split stays apart."""
    learnt = np.flatnonzero(masks["split"] != "test")
    (splits,) = patient_folds(masks["patient"].iloc[learnt], None, folds=folds, repeats=1, seed=seed)
    rows, rest = np.arange(len(masks)), np.where(masks["split"] == "test", "test", "train")
    return [
        masks.assign(split=np.where(np.isin(rows, learnt[held]), "validation", rest)) for _, held in splits
    ]


def _try_folds(cfg: DictConfig, data: Data, run: Run, pruner: Pruner | None) -> None:
    dice = []
    for fold, masks in enumerate(fold_tables(data.masks, folds=cfg.segmenter_folds, seed=cfg.split.seed), 1):
        tags = {PARENT: run.id, KEY: f"{run.id}-{fold}"}
        child = Run.resume_or_create(
            segmenter_experiment(cfg), f"fold {fold}", config=loggable(cfg), tags=tags
        )
        if child.status != "FINISHED":
            with child.active():
                _try_split(cfg, replace(data, masks=masks), child, pruner if fold == 1 else None)
        dice.append(child.metrics[SEGMENTER_OBJECTIVE])
    folds = pd.Series(dice)
    run.log_metrics({SEGMENTER_OBJECTIVE: folds.mean(), standard_error_of(SEGMENTER_OBJECTIVE): folds.sem()})


def _try_split(cfg: DictConfig, data: Data, run: Run, pruner: Pruner | None) -> None:
    train = partial(_train, cfg, data, run=run, pruner=pruner)
    folder = build_once(stage_folder(cfg, "segmenter") / segmenter_key(cfg, data), train, resumable=True)
    run.log_metrics(TrainedSegmenter(folder, run).validation_metrics)
    run.log_file(folder / "report" / "learning_curves.png")


def _train(cfg: DictConfig, data: Data, folder: Path, run: Run, pruner: Pruner | None) -> None:
    """Goes on from whatever an interrupted call left in `folder`."""
    # Torch takes seconds to import, which a cached segmenter is spared.
    from mavidh.evaluation.analyses.segmentation import CURVES, report_segmenter, validate_segmenter

    if not {"validation", "test"} <= set(data.masks["split"]):
        raise MavidhError("The segmenter needs split.validation and split.test above 0.")
    if not (folder / "report").exists():
        with env_override(patience()):  # for the processes of `trainer=ddp`
            _fit(cfg, data, folder, run, pruner)
        if reason := run.tags.get(FAILURE):
            shutil.rmtree(folder)
            raise Pruned(reason)
        (folder / "report").mkdir()
    shutil.rmtree(folder / _CHECKPOINTS, ignore_errors=True)
    graph, curves = Graph(folder / SEGMENTER), {name: run.history(name) for name in CURVES}
    metrics = report_segmenter(graph, data.masks, curves, folder / "report")
    (folder / _METRICS).write_text(json.dumps(metrics | validate_segmenter(graph, data.masks), indent=2))


def _fit(cfg: DictConfig, data: Data, folder: Path, run: Run, pruner: Pruner | None) -> None:
    from pytorch_lightning import seed_everything

    from mavidh.training.segmenter.fit import fit_segmenter

    seed_everything(cfg.seed)
    fit_segmenter(
        build(cfg.segmenter.module),
        data.masks,
        folder / SEGMENTER,
        size=cfg.segmenter.size,
        batch_size=cfg.segmenter.batch_size,
        epochs=cfg.segmenter.epochs,
        patience=cfg.segmenter.patience,
        seed=cfg.seed,
        checkpoints=folder / _CHECKPOINTS,
        watcher=partial(_watch, run, max(run.history(_EPOCH_DICE), default=0), pruner),
        trainer_options=plain(cfg.trainer),
        loader_workers=cfg.loader_workers,
    )


def _watch(run: Run, logged: int, pruner: Pruner | None, epoch: int, metrics: dict[str, float]) -> bool:
    """It may be called in another process than `_train`, so the run carries the verdict."""
    if epoch > logged:  # an epoch that was logged but not saved is trained again
        run.log_metrics(metrics, step=epoch)
    if weak := pruner is not None and pruner(epoch, metrics[_EPOCH_DICE]):
        run.set_tags({FAILURE: f"Its validation Dice was below the median after epoch {epoch}."})
    return weak


def _log(folder: Path, data: Data, run: Run) -> None:
    log_left_out(data.dropped, run)
    run.log_metrics(TrainedSegmenter(folder, run).metrics)
    run.log_folder(folder / "report")
