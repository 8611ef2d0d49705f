"""Everything that an evaluation leaves in its run: metrics, figures, scores, and the model card."""

from base64 import b64encode
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from mavidh.data.outcome import Outcome
from mavidh.evaluation.analyses.cases import disagreeing, timelines
from mavidh.evaluation.analyses.results import cohort_results, cohorts
from mavidh.evaluation.metrics.agreement import agreements
from mavidh.evaluation.metrics.intervals import auroc_interval
from mavidh.evaluation.naming import slug, title, under
from mavidh.evaluation.report.curves import rating_scatters, roc_and_calibration
from mavidh.evaluation.report.figures import confusion_matrices, group_boxes
from mavidh.evaluation.report.plotting import save
from mavidh.evaluation.tables import SCORES, write_table
from mavidh.inference.manifest import Manifest

REPORT = "report.html"


@dataclass(frozen=True)
class Card:
    """What the report says of the model and its data."""

    name: str
    run_name: str
    manifest: Manifest
    recipe: dict[str, dict[str, str]]  # each step's settings
    data: dict[str, tuple[str, pd.DataFrame]]  # each part's name and films
    dropped: pd.DataFrame
    segmenter_dice: float
    phantoms: bool
    recipes_evaluated: int  # on this validation cohort, this one too
    refused_in_training: int = 0
    outcome: Outcome | None = None


def write_report(
    folder: Path,
    card: Card,
    films: pd.DataFrame,
    out_of_fold: pd.DataFrame,
    controls: Mapping[str, pd.DataFrame],
    settings: Mapping[str, Any],
) -> dict[str, float]:
    """Fill `folder`, and give the metrics. `controls` are out-of-fold tables, by column of `films`."""
    threshold, resamples = card.manifest.threshold, settings["resamples"]
    # The card may travel further than the run, so it holds no patient's id and no file's name.
    films = films.assign(patient_number=pd.factorize(films["patient"])[0] + 1)
    write_table(films.drop(columns=["file", "picture"]), folder / SCORES)

    as_trained = card.outcome is None or card.outcome.as_trained
    results = {
        name: cohort_results(each, threshold if as_trained else None, resamples)
        for name, each in cohorts(films).items()
    }
    rated = {
        "cv": agreements(out_of_fold, controls, resamples),
        "validation": agreements(films, {}, resamples),
    }
    cv_aurocs = {
        name: auroc_interval(each, resamples=resamples)
        for name, each in {"score": out_of_fold, **controls}.items()
    }

    metrics = {f"cv/{name}/auroc": cv_aurocs[name].value for name in controls}
    figures = {}
    if as_trained:
        titled = {title(name): each.films for name, each in results.items()}
        figures["validation/confusion"] = confusion_matrices(titled, threshold)
    for name, each in results.items():
        metrics |= under(name, each.metrics())
        boxed = ["score", *(column for column in each.comparisons if column != "control_projection")]
        tables = {title(column): each.films.assign(score=each.films[column]) for column in boxed}
        figures[f"{slug(name)}/groups"] = group_boxes(tables)
        figures[f"{slug(name)}/curves"] = roc_and_calibration(each)
    for name, by_rating in rated.items():
        for rating, agreement in by_rating.items():
            metrics |= under(name, under(rating, agreement.metrics()))
        if by_rating:
            figures[f"{name}/ratings"] = rating_scatters(by_rating)
    for name, figure in figures.items():
        save(figure, folder / f"{name}.png")

    page = (
        _templates()
        .get_template(REPORT)
        .render(
            card=card,
            as_trained=as_trained,
            threshold=threshold,
            resamples=resamples,
            results=results,
            rated=rated,
            out_of_fold=out_of_fold,
            cv_aurocs=cv_aurocs,
            cases=disagreeing(films, settings["cases"]),
            timelines=timelines(films, settings["timelines"]),
            figures={name: (folder / f"{name}.png").read_bytes() for name in figures},
        )
    )
    (folder / REPORT).write_text(page, encoding="utf-8")
    return metrics


def _templates() -> Environment:
    templates = Environment(
        loader=PackageLoader("mavidh.evaluation.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {"named": title, "slug": slug, "base64": lambda content: b64encode(content).decode()}
    templates.tests["known"] = pd.notna
    return templates
