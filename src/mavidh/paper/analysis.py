"""Reproduce the paper from its authors' published features, in a run that holds no model."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from omegaconf import DictConfig

import mavidh
from mavidh.data.phantoms import draw_phantom
from mavidh.data.sources.published import ORIGINS, Published, load_published
from mavidh.evaluation.naming import under
from mavidh.evaluation.report.plotting import save
from mavidh.evaluation.tables import write_table
from mavidh.paper.preprocessing import compare_preprocessing
from mavidh.paper.reproduction import reproduce
from mavidh.stages.settings import build, loggable, preprocessing
from mavidh.tracking.runs import Run


def analyse(cfg: DictConfig) -> Run:
    published = load_published(cfg.data_dir)
    tree, regression = build(cfg.analysis.tree), build(cfg.analysis.score)
    if "patient" not in published.training:
        print(f"The leak-free figures need {ORIGINS}, and are left out: see docs/paper.md.")
    run = Run.create(cfg.name, cfg.run_name, config=loggable(cfg), tags={})
    with run.active(), TemporaryDirectory() as scratch:
        metrics = reproduce(published, tree, regression, Path(scratch), cfg.evaluation.resamples)
        if published.pictures:
            metrics |= under("preprocessing", _compare_preprocessing(cfg, published, Path(scratch)))
        run.log_metrics(metrics)
        run.log_folder(Path(scratch))
    return run


def _compare_preprocessing(cfg: DictConfig, published: Published, folder: Path) -> dict[str, float]:
    finder = mavidh.load(cfg.analysis.model).finder if cfg.analysis.model else None

    def find_lungs(file: Path) -> np.ndarray:
        return finder.find(file).mask() if finder else draw_phantom(0, severity=0).mask

    table, figure = compare_preprocessing(published.pictures, find_lungs, preprocessing(cfg))
    write_table(table, folder / "preprocessing.csv")
    save(figure, folder / "preprocessing.png")
    return table.mean(numeric_only=True).to_dict()
