"""Train the lung segmenter, unless one with the same data and settings is at hand."""

import json
import shutil
from dataclasses import dataclass
from pathlib import Path

from omegaconf import DictConfig

from mavidh.inference.graph import Graph
from mavidh.inference.lungs import SEGMENTER
from mavidh.stages.cache import build_once, code_digest, digest, stage_folder
from mavidh.stages.prepare import Data
from mavidh.stages.settings import build, loggable, plain
from mavidh.tracking.runs import Run

_CODE = ("training/segmenter.py", "training/augment.py")


@dataclass(frozen=True)
class TrainedSegmenter:
    folder: Path
    run: Run

    @property
    def graph(self) -> Path:
        return self.folder / SEGMENTER

    @property
    def metrics(self) -> dict[str, float]:
        return json.loads((self.folder / "metrics.json").read_bytes())


def train_segmenter(cfg: DictConfig, data: Data) -> TrainedSegmenter:
    key = digest(data.hashes()["masks"], cfg.segmenter, cfg.trainer, cfg.seed, code_digest(*_CODE))
    experiment = f"{cfg.name}-segmenter"

    def new_run() -> Run:
        tags = {**data.tags(), "mavidh.key": key}
        return Run.create(experiment, f"{data.names['masks']}-{key[:6]}", config=loggable(cfg), tags=tags)

    def train(folder: Path) -> None:
        interrupted = (
            Run.latest(experiment, key, finished=False) if (folder / "checkpoints").exists() else None
        )
        with (interrupted or new_run()).active() as run:
            _fit(cfg, data, folder, run)
            _measure(data, folder, run)
            _log(folder, run)
        shutil.rmtree(folder / "checkpoints")

    folder = build_once(stage_folder(cfg, "segmenter") / key, train, resumable=True)
    if (run := Run.latest(experiment, key)) is None:  # it was trained for another store or experiment
        with new_run().active() as run:
            _log(folder, run)
    return TrainedSegmenter(folder, run)


def _fit(cfg: DictConfig, data: Data, folder: Path, run: Run) -> None:
    # Torch takes seconds to import, which a cached segmenter is spared.
    from pytorch_lightning import seed_everything

    from mavidh.tracking.lightning import EpochLogger
    from mavidh.training.fit_segmenter import fit_segmenter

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
        checkpoints=folder / "checkpoints",
        logger=EpochLogger(run),
        trainer_options=plain(cfg.trainer),
    )


def _measure(data: Data, folder: Path, run: Run) -> None:
    from mavidh.evaluation.segmentation import CURVES, report_segmenter

    curves = {name: run.history(name) for name in CURVES}
    metrics = report_segmenter(Graph(folder / SEGMENTER), data.masks, curves, folder / "report")
    (folder / "metrics.json").write_text(json.dumps(metrics, indent=2))


def _log(folder: Path, run: Run) -> None:
    run.log_metrics(TrainedSegmenter(folder, run).metrics)
    run.log_folder(folder / "report")
