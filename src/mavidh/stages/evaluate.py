"""Score a run's cohorts with its bundle, and add the results to that run."""

from collections.abc import Container, Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from mavidh.data.columns import control_column
from mavidh.errors import MavidhError
from mavidh.evaluation.metrics.objectives import objective_of
from mavidh.evaluation.report.card import REPORT, SUMMARY, Card, ReportSettings, ScoredCohort, write_report
from mavidh.evaluation.tables import OUT_OF_FOLD, parse_table
from mavidh.inference.pipeline import Pipeline
from mavidh.registry.evidence import VALIDATION, outcome_tags
from mavidh.serving.locate import BUNDLE
from mavidh.stages.comparators import brought, cohen, densenet_weights
from mavidh.stages.controls import refit_controls
from mavidh.stages.extract import UNKNOWN
from mavidh.stages.left_out import DROPPED
from mavidh.stages.prepare import Data
from mavidh.stages.scored_cohort import score_cohort, unknown_history
from mavidh.stages.settings import Settings
from mavidh.stages.taken import StoredModel
from mavidh.tracking.descriptions import describe, links, run_page
from mavidh.tracking.headlines import headlines
from mavidh.tracking.runs import FIGURES, KEY, NETWORK_RUN, SEGMENTER_RUN, Run, flatten
from mavidh.tracking.store import client, experiment_id
from mavidh.tracking.views import save_runs_view


def evaluate(settings: Settings, data: Data, run: Run) -> None:
    if changed := changed_data(data, run):
        raise MavidhError(f"The data has changed since the run {run.id} was fitted ({changed}); fit again.")
    out_of_fold = parse_table(run.read(OUT_OF_FOLD)) if run.has(OUT_OF_FOLD) else None
    evaluation = settings.evaluation
    with TemporaryDirectory() as scratch:
        bundle = run.download(BUNDLE, Path(scratch))
        model = StoredModel(bundle, Pipeline(bundle))
        labels = model.label_set if settings.take.severity else settings.labels.build()
        cohorts = {
            role: score_cohort(
                model,
                data.names[role],
                films,
                labels,
                settings.cache,
                evaluation.steadiness if role == VALIDATION else 0,
            )
            for role, films in data.reports.items()
        }
        controls = {} if out_of_fold is None else refit_controls(settings, model, data, out_of_fold)
        card = _card(settings, data, run, model)
    films = cohorts[VALIDATION].films
    films = films.join(brought(evaluation, films)).assign(**cohen(evaluation, films, settings.cache))
    films = films.assign(**{control_column(view): scores for view, (_, scores) in controls.items()})
    cohorts[VALIDATION] = replace(cohorts[VALIDATION], films=films)
    report = ReportSettings(evaluation.resamples, evaluation.cases, evaluation.timelines)
    log_report(
        run, card, cohorts, report, out_of_fold, {view: table for view, (table, _) in controls.items()}
    )


def log_report(
    run: Run,
    card: Card,
    cohorts: Mapping[str, ScoredCohort],
    settings: ReportSettings,
    out_of_fold: pd.DataFrame | None = None,
    controls: Mapping[str, pd.DataFrame] | None = None,
) -> None:
    """The card, the scores, the figures and the metrics."""
    with TemporaryDirectory() as scratch:
        metrics = write_report(Path(scratch), card, cohorts, settings, out_of_fold, controls or {})
        run.log_folder(Path(scratch))
        describe(run, f"{Path(scratch, SUMMARY).read_text(encoding='utf-8')}\n{links(_pages(run))}")
    for name, cohort in cohorts.items():
        if outcome := cohort.outcome:
            judged_on, differs = outcome_tags(name)
            run.set_tags({judged_on: outcome.judged_on, differs: str(not outcome.as_trained)})
    save_runs_view(run, _columns(card, cohorts, run.logged_metrics | headlines(metrics)))
    run.log_figures(metrics)  # last, since they are what tells an evaluated run


def _pages(run: Run) -> dict[str, str]:
    pages, tags = {"Model card": run_page(run, REPORT), "All figures": run_page(run, FIGURES)}, run.tags
    for title, tag in {"Segmenter": SEGMENTER_RUN, "Network": NETWORK_RUN}.items():
        if part := Run.find(tags.get(tag, "")):
            pages[title] = run_page(part)
    return pages


def _columns(card: Card, cohorts: Iterable[str], metrics: Container[str]) -> list[str]:
    """Those of the `metrics` that tell such runs apart. The one to choose by comes first."""
    task = card.manifest.task
    rating = f"{task.target}/mae" if task.scale else "extent/mae"
    wanted = [f"{cohort}/{figure}" for figure in (rating, "auroc", "refused") for cohort in cohorts]
    return [name for name in (objective_of(task), *wanted, "segmenter/test_dice") if name in metrics]


def changed_data(data: Data, run: Run) -> str:
    """The first of the data's tags that is not as the run recorded it; empty if all are."""
    recorded = run.tags
    return next((name for name, value in data.tags().items() if recorded.get(name) != value), "")


def check_evaluation(settings: Settings, data: Data) -> None:
    """A bad comparator should not wait for the training to end."""
    densenet_weights(settings.evaluation)
    brought(settings.evaluation, data.validation)


def _card(settings: Settings, data: Data, run: Run, model: StoredModel) -> Card:
    tags, metrics, config = run.tags, run.metrics, settings.config
    query = (
        f"tags.`data.validation_hash` = '{tags['data.validation_hash']}' and metrics.`validation/films` > 0"
    )
    evaluated = client().search_runs([experiment_id(settings.name)], query, max_results=50_000)
    layout = model.manifest.layout
    features = (
        ("network",)
        if settings.network and layout and layout.fine_tuned
        else ("extractor", "student", "findings")
    )
    recipe = ("preprocess", *features, "labels", "scorer", "cv")
    dropped = parse_table(run.read(DROPPED)) if run.has(DROPPED) else data.dropped
    took_parts = any(part.taken_from for part in model.manifest.parts.values())
    return Card(
        name=settings.name,
        run_name=tags["mlflow.runName"],
        manifest=model.manifest,
        scales=model.scales_with(data.scales),
        recipe={step: flatten({step: config[step]}) for step in recipe if config.get(step)},
        data={role: (name, data.tables[role]) for role, name in data.names.items()},
        dropped=data.dropped,
        segmenter_dice=metrics.get("segmenter/test_dice"),
        phantoms=settings.data.generate is not None,
        recipes_evaluated=len({tags.get(KEY), *(other.data.tags.get(KEY) for other in evaluated)}),
        unknown_in_training=int(dropped["evidence"].eq(UNKNOWN).sum()),
        refused_in_training=int(metrics.get("cv/refused", 0)),
        remarks=[*data.notes, *(unknown_history(model) if took_parts else [])],
    )
