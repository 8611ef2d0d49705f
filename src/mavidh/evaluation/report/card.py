"""Everything that an evaluation leaves in its run: metrics, figures, scores, and the model card."""

import re
from base64 import b64encode
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from functools import partial
from math import isfinite
from pathlib import Path
from typing import Any

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from mavidh.errors import MavidhError
from mavidh.evaluation.analyses.results import PROJECTION, cross_validation_results
from mavidh.evaluation.metrics.intervals import RESAMPLES
from mavidh.evaluation.metrics.objectives import headline_scale, objective_of
from mavidh.evaluation.naming import ALTERATION_TITLES, title, under
from mavidh.evaluation.report.opening import opening
from mavidh.evaluation.report.plotting import save
from mavidh.evaluation.report.sections import ScoredCohort, cohort_section, rating_figures
from mavidh.evaluation.tables import scores_file, write_table
from mavidh.inference.manifest import Manifest
from mavidh.tasks.scale import Scale
from mavidh.text_table import plain_markdown

__all__ = ["REPORT", "SUMMARY", "Card", "ReportSettings", "ScoredCohort", "write_report"]

REPORT, SUMMARY = "report.html", "summary.md"


@dataclass(frozen=True)
class Card:
    """What the report says of the model and its data."""

    name: str
    run_name: str
    manifest: Manifest
    scales: Sequence[Scale]  # the model's and the cohorts'
    recipe: Mapping[str, Mapping[str, str]] = field(default_factory=dict)  # each step's settings
    data: Mapping[str, tuple[str, pd.DataFrame]] = field(default_factory=dict)  # each set's name and films
    dropped: pd.DataFrame | None = None  # the films left out of `data`, by `set`
    segmenter_dice: float | None = None
    phantoms: bool = False
    recipes_evaluated: int = 0  # on the first cohort, this one too; 0 where they were not counted
    unknown_in_training: int = 0  # films with neither a label nor a rating
    refused_in_training: int = 0
    remarks: Sequence[str] = ()  # plain sentences, shown near the top


@dataclass(frozen=True)
class ReportSettings:
    """None of these changes the model."""

    resamples: int = RESAMPLES  # for each interval
    cases: int = 4  # films shown for each way of being wrong
    timelines: int = 200  # the most patients drawn, in each cohort


def write_report(
    folder: Path,
    card: Card,
    cohorts: Mapping[str, ScoredCohort],
    settings: ReportSettings,
    out_of_fold: pd.DataFrame | None = None,
    controls: Mapping[str, pd.DataFrame] | None = None,
) -> dict[str, float]:
    """Write the card, its summary, the plots and each cohort's scores into `folder`, and give the metrics.

    `cohorts` go by the name that starts their metrics and files. `controls` are out-of-fold tables of the
    same films as `out_of_fold`, by the name of their view.
    """
    manifest, task = card.manifest, card.manifest.task
    # A rating model's own scale comes first.
    scales = list(
        {scale.name: scale for scale in (task.scale, *card.scales, *manifest.scales) if scale}.values()
    )
    sections = [
        cohort_section(name, cohort, manifest, scales, **asdict(settings)) for name, cohort in cohorts.items()
    ]
    prefixes = Counter(prefix for section in sections for prefix in section.results)
    if shared := [prefix for prefix, count in prefixes.items() if count > 1]:
        raise MavidhError(f"A cohort and another's subset would both be logged as {shared[0]}: rename one.")

    metrics, figures, cv = dict[str, float](), dict[str, Any](), None
    for section in sections:
        write_table(
            section.films.drop(columns=["file", "picture"], errors="ignore"),
            folder / scores_file(section.name),
        )
        metrics |= section.metrics()
        figures |= section.figures()
    if out_of_fold is not None:
        cv = cross_validation_results(out_of_fold, scales, controls or {}, settings.resamples)
        metrics |= under("cv", cv.metrics())
        figures |= rating_figures("cv", cv.ratings, task)
    for name, figure in figures.items():
        save(figure, folder / f"{name}.png")

    sentences = opening(manifest, sections, phantoms=card.phantoms)
    summary = (f"**{question}.** {plain_markdown(answer)}\n" for question, answer in sentences.items())
    (folder / SUMMARY).write_text("\n".join(summary), encoding="utf-8")
    page = (
        _templates()
        .get_template(REPORT)
        .render(
            card=card,
            opening=sentences,
            scales=scales,
            task=task,
            objective=objective_of(task),
            main_scale=task.scale or headline_scale(manifest.scales or scales),
            resamples=settings.resamples,
            sections=sections,
            cv=cv,
            figures={name: (folder / f"{name}.png").read_bytes() for name in figures},
        )
    )
    (folder / REPORT).write_text(page, encoding="utf-8")
    return {name: float(value) for name, value in metrics.items() if isfinite(value)}


def _templates() -> Environment:
    templates = Environment(
        loader=PackageLoader("mavidh.evaluation.report"),
        autoescape=True,
        extensions=["jinja2.ext.do"],
        undefined=StrictUndefined,
    )
    templates.filters |= {
        "named": title,
        "base64": lambda content: b64encode(content).decode(),
        "without_pictures": partial(re.sub, r'"data:[^"]*"', ""),
        "all_keys": lambda mappings: set().union(*mappings),
    }
    templates.tests["known"] = pd.notna
    templates.globals |= {"PROJECTION": PROJECTION, "ALTERATION_TITLES": ALTERATION_TITLES, "zip": zip}
    return templates
