"""Make a version of a model that is calibrated to a site's table."""

from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from mavidh.data.labels import LabelSet, rated_at_least
from mavidh.errors import MavidhError
from mavidh.evaluation.analyses.calibration import Calibrator
from mavidh.evaluation.report.card import ReportSettings, ScoredCohort
from mavidh.inference.drift import REFERENCE, SCORE
from mavidh.inference.manifest import PARTS, Manifest
from mavidh.inference.pipeline import Pipeline
from mavidh.stages.bundle import COMMAND, lineage, log_bundle, task_tags
from mavidh.stages.code import code_tags
from mavidh.stages.cohort_names import VALIDATION
from mavidh.stages.evaluate import log_report
from mavidh.stages.evaluate_model import log_evaluation, site_card
from mavidh.stages.headlines import show_report
from mavidh.stages.left_out import count_left_out, left_out_of, log_left_out
from mavidh.stages.parts import CALIBRATION, learnt_by
from mavidh.stages.reference import reference_of
from mavidh.stages.scored_cohort import score_cohort
from mavidh.stages.served_scores import answers_to, read_films, served_scores
from mavidh.stages.site_table import SiteTable
from mavidh.stages.taken import StoredModel
from mavidh.tracking.runs import Run


@dataclass(frozen=True)
class CalibrationSettings:
    name: str  # of the model that the new version will belong to
    sensitivity: float | None
    specificity: float | None
    positive_from: str | None  # a rating, or a class, from which a film counts as positive
    folds: int
    seed: int


def calibrate(
    model: StoredModel, table: SiteTable, settings: CalibrationSettings, cache: Path, command: str
) -> Run:
    """A run with the new bundle, whose validation cohort is the table, judged out of fold.

    The model is evaluated on the same films as it was, so that the gate can compare the two.
    """
    calibrator = Calibrator(model.manifest.task, settings.sensitivity, settings.specificity)
    cohort, dropped = table.prepare(model.scales_with([]))
    films, seen = _unseen(model, cohort.films)
    cohort, dropped = replace(cohort, films=films), pd.concat([dropped, seen], ignore_index=True)
    labels = _positive_from(model, settings.positive_from) if settings.positive_from else model.label_set
    before = score_cohort(model, table.name, films, labels, cache)

    readings = read_films(model.pipeline, films, cache)
    uncalibrated = Pipeline(model.bundle, draft=replace(model.manifest, calibration=None))
    plain = before.films.assign(**served_scores(uncalibrated, readings)).drop(
        columns="learnt", errors="ignore"
    )
    scored = plain[plain["score"].notna()]
    calibrator.check(scored, settings.folds)
    if not (calibration := calibrator.fit(scored)).slope > 0:
        raise MavidhError(
            f"{model.pipeline.label} does not rank the films of {table.name} as its {model.manifest.task.target} does,"
            " so no calibration can help. `mavidh evaluate` shows how it does there."
        )
    threshold = calibrator.threshold(calibrator.apply(scored, calibration))
    held_out = calibrator.out_of_fold(scored, calibration, folds=settings.folds, seed=settings.seed)
    judged = pd.concat([held_out, plain.drop(index=scored.index)]).loc[plain.index]

    print("Before:", flush=True)
    log_evaluation(model, {table.name: (table, cohort, dropped)}, {table.name: before}, command)
    source, data_tags = model.pipeline.label, table.tags(VALIDATION, films)
    config = {
        "name": settings.name,
        "model": source,
        "data": {VALIDATION: table.config()},
        CALIBRATION: asdict(settings),
    }
    tags = {**code_tags(), **task_tags(model.manifest.task), **data_tags, COMMAND: command}
    run_name = f"{source} calibrated to {table.name}"
    with Run.create(settings.name, run_name, config=config, tags=tags).active() as run:
        # From here on, the outcome is the one that the site's labels mean.
        outcome = before.outcome and replace(
            before.outcome, trained_on=before.outcome.judged_on, as_trained=True
        )
        trained_labels = model.labels if before.outcome is None or before.outcome.as_trained else None
        facts = model.manifest.lineage | lineage(run, name=settings.name, labels=trained_labels, **data_tags)
        draft = replace(
            model.manifest, calibration=calibration, threshold=threshold, lineage=facts, layout=model.layout
        )
        manifest = _log_bundle(model, draft, films, readings, run)
        figures = {f"{CALIBRATION}/{name}": value for name, value in asdict(calibration).items()}
        run.log_metrics(figures | ({} if threshold is None else {"threshold": threshold}))
        log_left_out(dropped, run)
        remark = (
            f"The calibration and any threshold were fitted to {table.name}. They are judged out of fold: each"
            f" patient by those that were fitted to the other {settings.folds - 1} of {settings.folds} folds."
        )
        card = replace(
            site_card(model, {VALIDATION: (table, cohort, dropped)}, run_name, remark), manifest=manifest
        )
        validation = ScoredCohort(table.name, judged, outcome)
        log_report(run, replace(card, name=settings.name), {VALIDATION: validation}, ReportSettings())
    print("After, out of fold:")
    show_report(run)
    return run


def _unseen(model: StoredModel, films: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """(kept, left out). A model is surer of what it has learnt from. An earlier calibration is replaced."""
    learnt = learnt_by(films, {part: model.learnt[part] for part in PARTS}) != ""
    seen = films["patient"].isin(films["patient"][learnt])
    left_out = left_out_of(CALIBRATION, films, seen.map({True: "the model has learnt from this patient"}))
    count_left_out(left_out)
    if seen.all():
        raise MavidhError(
            f"{model.pipeline.label} has learnt from all of these patients: calibrate on others."
        )
    return films[~seen].reset_index(drop=True), left_out


def _positive_from(model: StoredModel, level: str) -> LabelSet:
    if (scale := model.manifest.task.scale) is None:
        raise MavidhError(
            "--positive-from is for a rating task. A binary task is calibrated on the table's label."
        )
    classes, (low, high) = [name.casefold() for name in scale.classes], scale.total_range
    rating = (
        classes.index(level.casefold())
        if level.casefold() in classes
        else pd.to_numeric(level, errors="coerce")
    )
    if not low < rating <= high or (classes and level.casefold() not in classes):
        allowed = (
            f"one of {', '.join(scale.classes[1:])}" if classes else f"above {low:g} and at most {high:g}"
        )
        raise MavidhError(f"--positive-from must be {allowed}, not {level}.")
    return partial(rated_at_least, scale=scale.name, level=float(rating))


def _log_bundle(
    model: StoredModel, draft: Manifest, films: pd.DataFrame, readings: pd.DataFrame, run: Run
) -> Manifest:
    """Drift is measured from the site's films from now on."""
    scored = readings["refusal"].isna()
    answers = answers_to(Pipeline(model.bundle, draft=draft), readings[scored])
    measures = pd.DataFrame([{SCORE: answer.score, **answer.findings} for answer in answers])
    features, kept = np.stack(readings["features"][scored]), films[scored]
    masked = kept.assign(mask_quality=readings["quality"][scored])
    columns = {name: measures[name].to_numpy() for name in measures}
    parts = {name: model.part(name) for name in PARTS}
    with TemporaryDirectory() as scratch:
        reference_of(kept, features, columns, masked, films[~scored]).write(Path(scratch))
        files = [file for file in parts["severity"].files if file.name != REFERENCE]
        parts["severity"] = replace(parts["severity"], files=[*files, Path(scratch, REFERENCE)])
        return log_bundle(run, draft, parts, {CALIBRATION: sorted(kept["signature"])})
