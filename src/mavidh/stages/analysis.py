"""Reproduce the paper from its authors' published features, in a run that holds no model."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import mavidh
from mavidh.data.phantoms import draw_phantom
from mavidh.data.sources.published import ORIGINS, Published, load_published
from mavidh.evaluation.naming import under
from mavidh.evaluation.report.plotting import save
from mavidh.evaluation.tables import write_table
from mavidh.paper.preprocessing import compare_preprocessing
from mavidh.paper.reproduction import reproduce
from mavidh.stages.settings import Settings
from mavidh.tracking.runs import Run


def analyse(settings: Settings) -> Run:
    assert settings.analysis and settings.data_dir
    published = load_published(settings.data_dir)
    tree, regression = settings.analysis.tree.build(), settings.analysis.score.build()
    if "patient" not in published.training:
        print(f"The leak-free figures need {ORIGINS}, and are left out: see docs/paper.md.")
    run = Run.create(settings.name, settings.run_name, config=settings.config, tags={})
    with run.active(), TemporaryDirectory() as scratch:
        metrics = reproduce(published, tree, regression, Path(scratch), settings.evaluation.resamples)
        if published.pictures:
            metrics |= under("preprocessing", _compare_preprocessing(settings, published, Path(scratch)))
        run.log_metrics(metrics)
        run.log_folder(Path(scratch))
    return run


def _compare_preprocessing(settings: Settings, published: Published, folder: Path) -> dict[str, float]:
    assert settings.analysis and settings.preprocess
    finder = mavidh.load(settings.analysis.model).finder if settings.analysis.model else None

    def find_lungs(file: Path) -> np.ndarray:
        return finder.find(file).mask() if finder else draw_phantom(0, severity=0).mask

    table, figure = compare_preprocessing(published.pictures, find_lungs, settings.preprocess)
    write_table(table, folder / "preprocessing.csv")
    save(figure, folder / "preprocessing.png")
    return table.mean(numeric_only=True).to_dict()
