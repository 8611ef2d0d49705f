"""Cross-validate the recipe, fit it on the whole training cohort, and log the bundle in a new run."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from omegaconf import DictConfig

from mavidh.errors import MavidhError
from mavidh.evaluation.cross_validation import cross_validate
from mavidh.evaluation.figures import confusion_matrices, preprocessing_steps
from mavidh.evaluation.plotting import save
from mavidh.evaluation.tables import write_table
from mavidh.imaging.preprocess import isolate
from mavidh.serving.locate import BUNDLE
from mavidh.stages.bundle import write_bundle
from mavidh.stages.cache import digest
from mavidh.stages.extract import Extracted, export_extractor, extract
from mavidh.stages.prepare import Data
from mavidh.stages.segmenter import TrainedSegmenter, train_segmenter
from mavidh.stages.settings import build, loggable, plain, preprocessing
from mavidh.tracking.runs import Run
from mavidh.training.findings import FeatureLayout
from mavidh.training.recipe import Recipe

OUT_OF_FOLD = "cv/out_of_fold.csv"
_SETTINGS = (
    "seed",
    "segmenter",
    "trainer",
    "screen",
    "preprocess",
    "extractor",
    "findings",
    "scorer",
    "labels",
    "cv",
)


def fit(cfg: DictConfig, data: Data) -> Run:
    check_settings(cfg)
    segmenter = train_segmenter(cfg, data)
    extracted = extract(cfg, data, segmenter.folder)
    tags = {**data.tags(), "mavidh.key": _key(cfg, data), "mavidh.segmenter_run": segmenter.run.id}
    run = Run.create(cfg.name, cfg.run_name, config=loggable(cfg), tags=tags)
    with run.active(), TemporaryDirectory() as scratch:
        metrics = _fit_into(Path(scratch), cfg, data, segmenter, extracted, run)
        run.log_metrics(metrics | segmenter.metrics)
        run.log_folder(Path(scratch))
    return run


def check_settings(cfg: DictConfig) -> None:
    """A misspelt setting or missing weights should not wait for the segmenter to train."""
    preprocessing(cfg)
    build(cfg.findings)
    build(cfg.scorer)
    export_extractor(cfg)


def fitted_run(cfg: DictConfig, data: Data) -> Run:
    """The newest run with these settings and data; a new one if there is none."""
    return Run.latest(cfg.name, _key(cfg, data)) or fit(cfg, data)


def recipe(cfg: DictConfig, films: pd.DataFrame, layout: FeatureLayout) -> Recipe:
    findings = build(cfg.findings)
    return Recipe(findings, build(cfg.scorer), layout, findings.names(films, layout))


def without_refused(features: np.ndarray, films: pd.DataFrame) -> tuple[np.ndarray, pd.DataFrame]:
    scored = np.isfinite(features).all((0, 2))
    if films["label"][scored].nunique() < 2:
        raise MavidhError(
            f"{np.sum(~scored)} of {len(films)} training films were refused, and a class is empty."
        )
    return features[:, scored], films[scored].reset_index(drop=True)


def _key(cfg: DictConfig, data: Data) -> str:
    return digest(data.hashes(), [cfg[name] for name in _SETTINGS])


def _fit_into(
    folder: Path, cfg: DictConfig, data: Data, segmenter: TrainedSegmenter, extracted: Extracted, run: Run
) -> dict[str, float]:
    features, films = without_refused(extracted.features, extracted.films)
    model = recipe(cfg, films, extracted.layout)
    out_of_fold = cross_validate(model, features, films, **plain(cfg.cv))
    threshold, settings = out_of_fold.threshold(), preprocessing(cfg)

    write_bundle(folder / BUNDLE, cfg, data, extracted, model, features, films, threshold, run)
    write_table(out_of_fold.table(), folder / OUT_OF_FOLD)
    write_table(data.dropped.drop(columns="file"), folder / "data" / "dropped.csv")
    save(confusion_matrices({"out of fold": out_of_fold.table()}, threshold), folder / "cv" / "confusion.png")
    lungs = extracted.store.finder.find(films["file"][0])
    steps, _ = isolate(lungs.film.pixels, lungs.weights, lungs.box, settings)
    save(preprocessing_steps(lungs.film.pixels, lungs.weights, steps), folder / "preprocessing.png")
    counts = {"cv/refused": len(extracted.films) - len(films), "data/dropped": len(data.dropped)}
    return out_of_fold.metrics() | counts | {"threshold": threshold}
