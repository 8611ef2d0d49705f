"""Cross-validate the recipe, fit it on the whole training cohort, and log the bundle in a new run."""

import io
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from omegaconf import DictConfig, OmegaConf

from mavidh.data.film_content import film_bytes
from mavidh.errors import MavidhError
from mavidh.evaluation.cross_validation import OutOfFold, cross_validate
from mavidh.evaluation.report.figures import confusion_matrices, label_boxes, preprocessing_steps
from mavidh.evaluation.report.plotting import save
from mavidh.evaluation.tables import OUT_OF_FOLD, write_table
from mavidh.imaging.preprocess import isolate
from mavidh.inference.bundle import MANIFEST, sha256
from mavidh.serving.locate import BUNDLE
from mavidh.stages.bundle import write_bundle
from mavidh.stages.cache import digest
from mavidh.stages.code import code_digest, code_tags, target_digests
from mavidh.stages.extract import Extracted, export_extractor, extract
from mavidh.stages.left_out import log_left_out
from mavidh.stages.prepare import Data, prepare
from mavidh.stages.segmenter import TrainedSegmenter, train_segmenter
from mavidh.stages.settings import build, loggable, plain, preprocessing, without
from mavidh.stages.student import check_student
from mavidh.tracking.runs import KEY, TRIAL, Run
from mavidh.training.severity.findings import FeatureLayout, FindingsLearner
from mavidh.training.severity.recipe import Recipe

SEGMENTER_RUN = "mavidh.segmenter_run"
# Any other setting, one of the user's own too, is taken to change the model.
_COVERED_BY_DATA = ("data", "data_dir", "masks", "split")
_HARMLESS = (
    "name",
    "run_name",
    "register",
    "cache_dir",
    "loader_workers",
    "segmenter_folds",
    "evaluation",
    "chosen",
)


@dataclass(frozen=True)
class _Validated:
    recipe: Recipe
    features: np.ndarray
    out_of_fold: OutOfFold


def fit(cfg: DictConfig, data: Data, segmenter: TrainedSegmenter | None = None) -> Run:
    return _fit(cfg, data, segmenter, reuse=False)


def fitted_run(cfg: DictConfig, data: Data, segmenter: TrainedSegmenter | None = None) -> Run:
    """The newest run with these settings, data, weights and code; a new one if there is none."""
    return _fit(cfg, data, segmenter, reuse=True)


def try_scorer(
    cfg: DictConfig, segmenter: TrainedSegmenter, extracted: Extracted, findings: FindingsLearner, run: Run
) -> None:
    """Cross-validate within a run that the caller starts and ends. The bundle waits for `ensure_bundle`."""
    run.set_tags({SEGMENTER_RUN: segmenter.run.id})
    _log_validation(_validate(cfg, extracted, findings), extracted, run, segmenter.validation_metrics)


def ensure_bundle(run: Run) -> None:
    """A trial gets its bundle when it is first needed, provided that it still gives the scores it logged."""
    if SEGMENTER_RUN not in run.tags or not run.has(OUT_OF_FOLD):
        raise MavidhError(
            f"The run {run.id} holds no scorer: name a finished run of `fit`, or a trial of one."
        )
    if TRIAL not in run.tags or run.has(f"{BUNDLE}/{MANIFEST}"):
        return
    cfg = OmegaConf.create(run.config())
    data = prepare(cfg)
    if changed := [name for name, value in data.tags().items() if run.tags[name] != value]:
        raise MavidhError(f"The data has changed since the trial {run.id} ran ({changed[0]}); fit again.")
    segmenter = train_segmenter(cfg, data)
    extracted = extract(cfg, data, segmenter.folder)
    validated = _validate(cfg, extracted)
    logged = pd.read_csv(io.BytesIO(run.read(OUT_OF_FOLD)))["score"]
    scores = validated.out_of_fold.scores.mean(0)
    if len(logged) != len(scores) or not np.allclose(logged, scores, atol=1e-4):
        raise MavidhError(f"Code or weights have changed the scores since the trial {run.id} ran; fit again.")
    run.log_metrics(without(segmenter.metrics, *run.metrics))
    _log_bundle(cfg, data, extracted, validated, run)


def recipe_key(cfg: DictConfig, data: Data, extractor: Path) -> str:
    """Of all that a fit depends on, but the weights that the segmenter's training ends with."""
    preprocessing(cfg), build(cfg.findings), build(cfg.scorer)  # refuses a misspelt setting now
    if cfg.get("student"):
        check_student(cfg)
    code = [code_digest(__name__), *map(target_digests, (cfg.labels, cfg.findings, cfg.scorer))]
    settings = without(loggable(cfg), *_COVERED_BY_DATA, *_HARMLESS)
    return digest(data.hashes(), settings, extractor.parent.name, code)


def recipe(
    cfg: DictConfig, films: pd.DataFrame, layout: FeatureLayout, findings: FindingsLearner | None = None
) -> Recipe:
    findings = findings or build(cfg.findings)
    return Recipe(findings, build(cfg.scorer), layout, findings.names(films, layout))


def without_refused(features: np.ndarray, films: pd.DataFrame) -> tuple[np.ndarray, pd.DataFrame]:
    scored = np.isfinite(features).all((0, 2))
    if films["label"][scored].nunique() < 2:
        raise MavidhError(
            f"{np.sum(~scored)} of {len(films)} training films were refused, and a class is empty."
        )
    return features[:, scored], films[scored].reset_index(drop=True)


def _fit(cfg: DictConfig, data: Data, segmenter: TrainedSegmenter | None, *, reuse: bool) -> Run:
    # First, so that a misspelt setting or missing weights do not wait for the segmenter to train.
    key = recipe_key(cfg, data, export_extractor(cfg)[0])
    segmenter = segmenter or train_segmenter(cfg, data)
    key = digest(key, sha256(segmenter.graph))
    if reuse and (run := Run.latest(cfg.name, key)):
        return run
    extracted = extract(cfg, data, segmenter.folder)
    tags = {**data.tags(), **code_tags(), KEY: key, SEGMENTER_RUN: segmenter.run.id}
    with Run.create(cfg.name, cfg.run_name, config=loggable(cfg), tags=tags).active() as run:
        validated = _validate(cfg, extracted)
        _log_validation(validated, extracted, run, segmenter.metrics)
        _log_bundle(cfg, data, extracted, validated, run)
    return run


def _validate(cfg: DictConfig, extracted: Extracted, findings: FindingsLearner | None = None) -> _Validated:
    features, films = without_refused(extracted.features, extracted.films)
    model = recipe(cfg, films, extracted.layout, findings)
    return _Validated(model, features, cross_validate(model, features, films, **plain(cfg.cv)))


def _log_validation(validated: _Validated, extracted: Extracted, run: Run, more: dict[str, float]) -> None:
    table, threshold = validated.out_of_fold.table(), validated.out_of_fold.threshold()
    refused = len(extracted.films) - len(table)
    run.log_metrics(validated.out_of_fold.metrics() | {"cv/refused": refused, "threshold": threshold} | more)
    log_left_out(extracted.dropped, run)
    with TemporaryDirectory() as scratch:
        write_table(table, Path(scratch, OUT_OF_FOLD))
        save(confusion_matrices({"out of fold": table}, threshold), Path(scratch, "cv", "confusion.png"))
        save(label_boxes(table, threshold), Path(scratch, "cv", "boxes.png"))
        run.log_folder(Path(scratch))


def _log_bundle(cfg: DictConfig, data: Data, extracted: Extracted, validated: _Validated, run: Run) -> None:
    out_of_fold = validated.out_of_fold
    films, threshold = out_of_fold.films, out_of_fold.threshold()
    run.log_metrics({"data/dropped": len(data.dropped)})
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        write_bundle(
            folder / BUNDLE, cfg, data, extracted, validated.recipe, validated.features, films, threshold,
            run, out_of_fold=out_of_fold,
        )  # fmt: skip
        lungs = extracted.store.finder.find(film_bytes(next(films.itertuples())))
        steps, _ = isolate(lungs.film.pixels, lungs.weights, lungs.box, preprocessing(cfg))
        save(preprocessing_steps(lungs.film.pixels, lungs.weights, steps), folder / "preprocessing.png")
        # The manifest goes last, so that an interrupted upload does not pass for a bundle.
        with TemporaryDirectory() as aside:
            manifest = (folder / BUNDLE / MANIFEST).rename(Path(aside, MANIFEST))
            run.log_folder(folder)
            run.log_folder(manifest.parent, BUNDLE)
