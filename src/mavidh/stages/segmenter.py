"""Train the lung segmenter, unless one with the same data and settings is at hand."""

import json
import shutil
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from filelock import FileLock
from hydra.core.utils import env_override

from mavidh.data.hashes import table_hash
from mavidh.data.splits import patient_folds
from mavidh.errors import MavidhError
from mavidh.evaluation.metrics.objectives import SEGMENTER_OBJECTIVE, standard_error_of
from mavidh.inference.graph import Graph
from mavidh.inference.lungs import SEGMENTER
from mavidh.inference.manifest import Part
from mavidh.serving.connection import retry_environment
from mavidh.stages.cache import build_once, digest
from mavidh.stages.code import code_digest, code_tags, target_digests
from mavidh.stages.epochs import Pruned, Pruner, log_epoch
from mavidh.stages.left_out import log_left_out
from mavidh.stages.parts import LEARNT, ReadyPart, part_folder, read_learnt, record_learnt
from mavidh.stages.prepare import Data
from mavidh.stages.settings import Settings
from mavidh.tracking.descriptions import describe_by_figures
from mavidh.tracking.runs import FAILURE, KEY, PARENT, Run

_METRICS = "metrics.json"
_CHECKPOINTS = "checkpoints"
_EPOCH_DICE = "segmenter/validation_dice"


def trained_segmenter(folder: Path, run: Run) -> ReadyPart:
    metrics = json.loads((folder / _METRICS).read_bytes())
    return ReadyPart([folder / SEGMENTER], list(read_learnt(folder).values()), Part(metrics=metrics), run)


def validation_metrics(segmenter: ReadyPart) -> dict[str, float]:
    """What a trial shows. With the test split's figures in its table, people would choose by them."""
    metrics = segmenter.record.metrics
    return {name: value for name, value in metrics.items() if name.startswith(SEGMENTER_OBJECTIVE)}


def segmenter_folder(settings: Settings, data: Data, *, exact: bool = False, fold: int = 0) -> Path:
    """Its name is the segmenter's key. Trials ask for the `exact` films, so that they can be compared."""
    assert settings.segmenter
    code = code_digest(__name__), *target_digests(settings.segmenter.module)
    training = settings.segmenter, settings.trainer, settings.seed, settings.split, fold
    eligible = [] if exact else data.masks["digest"]
    recipe = digest(data.sources["masks"], training, code)
    return part_folder(settings.cache / "segmenter", recipe, table_hash(data.masks), eligible)


def segmenter_experiment(settings: Settings) -> str:
    return f"{settings.name}-segmenter"


def train_segmenter(settings: Settings, data: Data) -> ReadyPart:
    folder, experiment = segmenter_folder(settings, data), segmenter_experiment(settings)
    key = folder.name

    def new_run() -> Run:
        tags = {**data.tags(), **code_tags(), KEY: key}
        return Run.create(
            experiment, f"{data.names['masks']}-{digest(key)[:6]}", config=settings.config, tags=tags
        )

    def train(folder: Path) -> None:
        interrupted = Run.latest(experiment, key, finished=False) if any(folder.iterdir()) else None
        with (interrupted or new_run()).active() as run:
            _train(settings, data, folder, run, pruner=None)
            _log(folder, data, run)

    build_once(folder, train, resumable=True)
    with FileLock(f"{folder}.lock"):
        if (run := Run.latest(experiment, key)) is None:  # it was trained as a trial, or for another store
            with new_run().active() as run:
                _log(folder, data, run)
    return trained_segmenter(folder, run)


def try_segmenter(settings: Settings, data: Data, run: Run, pruner: Pruner | None = None) -> None:
    """Train within a run that the caller starts and ends, and log what segmenters are chosen by."""
    log_left_out(data.dropped, run)
    if settings.segmenter_folds:
        _try_folds(settings, data, run, pruner)
    else:
        _try_split(settings, data, run, pruner)


def trial_key(settings: Settings, data: Data) -> str:
    """Of all that `try_segmenter` depends on."""
    return digest(segmenter_folder(settings, data, exact=True).name, settings.segmenter_folds)


def cross_validate_segmenter(settings: Settings, data: Data) -> Run:
    """A run with a child for each of `segmenter_folds`, and their mean validation Dice."""
    tags = {**data.tags(), **code_tags(), KEY: trial_key(settings, data)}
    name = f"{data.names['masks']}, {settings.segmenter_folds} folds"
    run = Run.resume_or_create(segmenter_experiment(settings), name, config=settings.config, tags=tags)
    if run.status != "FINISHED":
        with run.active():
            try_segmenter(settings, data, run)
    return run


def fold_tables(masks: pd.DataFrame, *, folds: int, seed: int) -> list[pd.DataFrame]:
    """The mask set, once with each fold of its patients as 'validation'. The test split stays apart."""
    learnt = np.flatnonzero(masks["split"] != "test")
    (splits,) = patient_folds(masks["patient"].iloc[learnt], None, folds=folds, repeats=1, seed=seed)
    rows, rest = np.arange(len(masks)), np.where(masks["split"] == "test", "test", "train")
    return [
        masks.assign(split=np.where(np.isin(rows, learnt[held]), "validation", rest)) for _, held in splits
    ]


def _try_folds(settings: Settings, data: Data, run: Run, pruner: Pruner | None) -> None:
    assert settings.segmenter_folds and settings.split
    dice = []
    for fold, masks in enumerate(
        fold_tables(data.masks, folds=settings.segmenter_folds, seed=settings.split.seed), 1
    ):
        tags = {PARENT: run.id, KEY: f"{run.id}-{fold}"}
        child = Run.resume_or_create(
            segmenter_experiment(settings), f"fold {fold}", config=settings.config, tags=tags
        )
        if child.status != "FINISHED":
            with child.active():
                folded = replace(data, tables=data.tables | {"masks": masks})
                _try_split(settings, folded, child, pruner if fold == 1 else None, fold)
        dice.append(child.logged_metrics[SEGMENTER_OBJECTIVE])
    folds = pd.Series(dice)
    run.log_metrics({SEGMENTER_OBJECTIVE: folds.mean(), standard_error_of(SEGMENTER_OBJECTIVE): folds.sem()})


def _try_split(settings: Settings, data: Data, run: Run, pruner: Pruner | None, fold: int = 0) -> None:
    train = partial(_train, settings, data, run=run, pruner=pruner)
    folder = build_once(segmenter_folder(settings, data, exact=True, fold=fold), train, resumable=True)
    run.log_metrics(validation_metrics(trained_segmenter(folder, run)))
    run.log_file(folder / "report" / "learning_curves.png")


def _train(settings: Settings, data: Data, folder: Path, run: Run, pruner: Pruner | None) -> None:
    """Goes on from whatever an interrupted call left in `folder`."""
    # Torch takes seconds to import, which a cached segmenter is spared.
    from mavidh.evaluation.analyses.segmentation import CURVES, report_segmenter, validate_segmenter

    if not {"validation", "test"} <= set(data.masks["split"]):
        raise MavidhError("The segmenter needs split.validation and split.test above 0.")
    if not (folder / "report").exists():
        with env_override(retry_environment()):  # for the processes of `trainer=ddp`
            _fit(settings, data, folder, run, pruner)
        if reason := run.tags.get(FAILURE):
            shutil.rmtree(folder)
            raise Pruned(reason)
        (folder / "report").mkdir()
    shutil.rmtree(folder / _CHECKPOINTS, ignore_errors=True)
    # The validation split counts as learnt, since it chose the epoch.
    record_learnt(folder, data.masks[data.masks["split"] != "test"])
    graph, curves = Graph(folder / SEGMENTER), {name: run.history(name) for name in CURVES}
    metrics = report_segmenter(graph, data.masks, curves, folder / "report")
    (folder / _METRICS).write_text(json.dumps(metrics | validate_segmenter(graph, data.masks), indent=2))


def _fit(settings: Settings, data: Data, folder: Path, run: Run, pruner: Pruner | None) -> None:
    from pytorch_lightning import seed_everything

    from mavidh.training.segmenter.fit import fit_segmenter

    assert settings.segmenter
    seed_everything(settings.seed)
    fit_segmenter(
        settings.segmenter.module.build(),
        data.masks,
        folder / SEGMENTER,
        size=settings.segmenter.size,
        batch_size=settings.segmenter.batch_size,
        epochs=settings.segmenter.epochs,
        films_per_epoch=settings.segmenter.films_per_epoch,
        patience=settings.segmenter.patience,
        seed=settings.seed,
        checkpoints=folder / _CHECKPOINTS,
        watcher=partial(log_epoch, run, max(run.history(_EPOCH_DICE), default=0), pruner, _EPOCH_DICE),
        trainer_options=dict(settings.trainer),
        loader_workers=settings.loader_workers,
    )


def _log(folder: Path, data: Data, run: Run) -> None:
    log_left_out(data.dropped, run)
    run.log_metrics(trained_segmenter(folder, run).record.metrics)
    describe_by_figures(
        run, "A lung segmenter. Its Dice is the overlap with the reference masks, from 0 to 1."
    )
    run.log_file(folder / LEARNT)
    run.log_folder(folder / "report")
