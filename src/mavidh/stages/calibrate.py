"""Make a version of a model that is calibrated to a site's table."""

from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd

from mavidh.data.outcome import Outcome
from mavidh.errors import MavidhError
from mavidh.evaluation.analyses.calibration import Calibrator
from mavidh.evaluation.analyses.margins import (
    FEWEST_FILMS,
    FEWEST_PATIENTS,
    fit_margins,
    with_held_out_intervals,
)
from mavidh.evaluation.naming import under
from mavidh.evaluation.report.card import ReportSettings, ScoredCohort
from mavidh.inference.drift import REFERENCE, SCORE
from mavidh.inference.manifest import PARTS, Manifest
from mavidh.inference.pipeline import Pipeline
from mavidh.registry.evidence import VALIDATION
from mavidh.stages.bundle import lineage, log_bundle, task_tags
from mavidh.stages.code import code_tags
from mavidh.stages.evaluate import log_report
from mavidh.stages.evaluate_model import log_evaluation, site_card
from mavidh.stages.left_out import count_left_out, left_out_of, log_left_out
from mavidh.stages.parts import CALIBRATION, learnt_by
from mavidh.stages.printing import show_report
from mavidh.stages.reference import reference_of
from mavidh.stages.scored_cohort import score_cohort
from mavidh.stages.served_scores import answers_to, read_films, served_scores
from mavidh.stages.site_table import SiteCohort, SiteTable
from mavidh.stages.steadiness import steadiness_of
from mavidh.stages.taken import RATED_AT_LEAST, StoredModel, label_set_of
from mavidh.tasks.calibration import Calibration
from mavidh.tasks.margin import Margin
from mavidh.tracking.runs import COMMAND, Run


@dataclass(frozen=True)
class CalibrationSettings:
    name: str  # of the model that the new version will belong to
    sensitivity: float | None
    specificity: float | None
    positive_from: str | None  # a rating, or a class, from which a film counts as positive
    folds: int
    seed: int
    steadiness: int | None  # the number of films to measure it on

    @property
    def asks_for_threshold(self) -> bool:
        return self.sensitivity is not None or self.specificity is not None


@dataclass(frozen=True)
class _Fitted:
    calibration: Calibration | None
    threshold: float | None
    films: pd.DataFrame  # the scored table, out of fold
    margins: dict[str, Margin] = field(default_factory=dict)
    intervals_only: bool = False


def calibrate(
    model: StoredModel, table: SiteTable, settings: CalibrationSettings, cache: Path, command: str
) -> Run:
    """A run with the new bundle, whose validation cohort is the table, judged out of fold.

    The model as it was is evaluated on the same films, so that the gate can compare the two.
    """
    cut = _positive_from(model, settings.positive_from) if settings.positive_from else None
    labels = label_set_of(cut or model.labels)
    site = _without_learnt(model, table.prepare(model.manifest.scales))
    before = score_cohort(model, site.name, site.films, labels, cache, settings.steadiness)
    readings = read_films(model.pipeline, site.films, cache)
    fitted = _fit(model, before, readings, settings)
    print("Before:", flush=True)
    log_evaluation(model, [site], {site.name: before}, command)

    source, data_tags = model.pipeline.label, site.tags(VALIDATION)
    config = {"name": settings.name, "model": source, CALIBRATION: asdict(settings)}
    config["data"] = {VALIDATION: table.config()}
    tags = {**code_tags(), **task_tags(model.manifest.task), **data_tags, COMMAND: command}
    run_name = f"{source} calibrated to {site.name}"
    with Run.create(settings.name, run_name, config=config, tags=tags).active() as run:
        # If the table could not give the outcome of training, its own label is the model's from here on.
        as_trained = fitted.intervals_only or Outcome.of(site.films, labels).as_trained
        facts = {"name": settings.name, "labels": (cut or model.labels) if as_trained else None}
        if (outcome := before.outcome) and not fitted.intervals_only:
            outcome = replace(outcome, trained_on=outcome.judged_on, as_trained=True)
        draft = replace(
            model.manifest,
            calibration=fitted.calibration,
            threshold=fitted.threshold,
            margins=fitted.margins,
            layout=model.layout,
            lineage=model.manifest.lineage
            | lineage(run, phantoms=model.is_of_phantoms, **facts, **data_tags),
        )
        manifest = _log_bundle(model, draft, site.films, readings, run)
        run.log_metrics(under(CALIBRATION, asdict(fitted.calibration)) if fitted.calibration else {})
        run.log_metrics({} if fitted.threshold is None else {"threshold": fitted.threshold})
        log_left_out(site.dropped, run)
        remark = (
            f"The intervals, and any calibration and threshold, were fitted to {site.name}. They are judged"
            " out of fold: each patient by those that were fitted to other patients."
        )
        card = replace(
            site_card(model, {VALIDATION: site}, run_name, remark), name=settings.name, manifest=manifest
        )
        steadiness = steadiness_of(
            Pipeline(model.bundle, draft=manifest), fitted.films, cache, settings.steadiness
        )
        after = ScoredCohort(site.name, fitted.films, outcome, steadiness)
        log_report(run, card, {VALIDATION: after}, ReportSettings())
    print("After, out of fold:")
    show_report(run)
    return run


def _fit(
    model: StoredModel, before: ScoredCohort, readings: pd.DataFrame, settings: CalibrationSettings
) -> _Fitted:
    """Each scale that the table is rated on gets new intervals. With few labels, nothing else changes."""
    manifest, films = model.manifest, before.films
    calibrator = Calibrator(manifest.task, settings.sensitivity, settings.specificity)
    if not (shortage := calibrator.shortage(films[films["score"].notna()], settings.folds)):
        fitted = _fit_calibration(calibrator, model, before, readings, settings)
    elif manifest.task.scale or settings.asks_for_threshold:
        raise MavidhError(shortage)
    elif fit_margins(films, manifest.scales):
        print(f"{shortage} So only the intervals are fitted.")
        fitted = _Fitted(manifest.calibration, manifest.threshold, films, intervals_only=True)
    else:
        raise MavidhError(
            f"{shortage} The intervals alone need {FEWEST_FILMS} rated films of {FEWEST_PATIENTS} patients."
        )
    margins = fit_margins(fitted.films, manifest.scales)
    # Intervals that were fitted around other totals would no longer hold.
    changed = [scale for scale in manifest.scales if scale.name in margins or scale == manifest.task.scale]
    kept = {name: margin for name, margin in manifest.margins.items() if name != manifest.task.target}
    return replace(fitted, margins=kept | margins, films=with_held_out_intervals(fitted.films, changed))


def _fit_calibration(
    calibrator: Calibrator,
    model: StoredModel,
    before: ScoredCohort,
    readings: pd.DataFrame,
    settings: CalibrationSettings,
) -> _Fitted:
    """An earlier calibration is replaced, and not built on."""
    task = model.manifest.task
    uncalibrated = Pipeline(model.bundle, draft=replace(model.manifest, calibration=None))
    films = before.films.assign(**served_scores(uncalibrated, readings))
    films = films.drop(columns=["learnt", "subset_unseen"], errors="ignore")
    scored = films[films["score"].notna()]
    if not (calibration := calibrator.fit(scored)).slope > 0:
        raise MavidhError(
            f"{model.pipeline.label} does not rank the films of {before.title} as their {task.target} does,"
            " so no calibration can help. `mavidh evaluate` shows how it does there."
        )
    held_out = calibrator.out_of_fold(scored, calibration, folds=settings.folds, seed=settings.seed)
    threshold = calibrator.threshold(calibrator.apply(scored, calibration))
    return _Fitted(calibration, threshold, pd.concat([held_out, films.drop(index=scored.index)]).sort_index())


def _without_learnt(model: StoredModel, site: SiteCohort) -> SiteCohort:
    """A model is surer of the patients that it has learnt from."""
    films = site.films
    learnt = learnt_by(films, {part: model.learnt[part] for part in PARTS}) != ""
    if (seen := films["patient"].isin(films["patient"][learnt])).all():
        raise MavidhError(
            f"{model.pipeline.label} has learnt from all of these patients: calibrate on others."
        )
    left_out = left_out_of(site.name, films, seen.map({True: "the model has learnt from this patient"}))
    count_left_out(left_out)
    dropped = pd.concat([site.dropped, left_out], ignore_index=True)
    return replace(site, films=films[~seen].reset_index(drop=True), dropped=dropped)


def _positive_from(model: StoredModel, level: str) -> dict[str, Any]:
    """The settings of the label set that counts a film as positive from that rating or class."""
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
    return {"_target_": RATED_AT_LEAST, "_partial_": True, "scale": scale.name, "level": float(rating)}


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
        reference_of(kept, features, columns, masked, films, (~scored).sum()).write(Path(scratch))
        files = [file for file in parts["severity"].files if file.name != REFERENCE]
        parts["severity"] = replace(parts["severity"], files=[*files, Path(scratch, REFERENCE)])
        # A line, threshold or margin may be kept from an earlier calibration, so its films stay on record.
        learnt = {*kept["signature"], *(model.learnt.get(CALIBRATION) or [])}
        return log_bundle(run, draft, parts, {CALIBRATION: sorted(learnt)})
