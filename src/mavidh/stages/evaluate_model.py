"""Judge any model on new cohorts, in a run of its own. It trains nothing, and needs no training data."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import pandas as pd

from mavidh.evaluation.report.card import Card, ReportSettings, ScoredCohort
from mavidh.registry.backup import back_up
from mavidh.registry.evidence import add_evidence, versions_of
from mavidh.registry.versions import version_uri
from mavidh.stages.bundle import task_tags
from mavidh.stages.code import code_tags
from mavidh.stages.evaluate import log_report
from mavidh.stages.left_out import log_left_out
from mavidh.stages.printing import show_report
from mavidh.stages.scored_cohort import score_cohort, unknown_history
from mavidh.stages.site_table import SiteCohort, SiteTable
from mavidh.stages.taken import StoredModel
from mavidh.tasks.scale import Scale
from mavidh.tracking.runs import COMMAND, Run


def evaluate_model(
    model: StoredModel,
    tables: Sequence[SiteTable],
    *,
    scales: Sequence[Scale],
    steadiness: int | None,
    cache: Path,
    command: str,
) -> Run:
    """`scales` are any beyond the model's own and the built-in ones. `command` is recorded in the run."""
    sites = [table.prepare(model.scales_with(scales)) for table in tables]
    scored = {
        site.name: score_cohort(model, site.name, site.films, model.label_set, cache, steadiness)
        for site in sites
    }
    return log_evaluation(model, sites, scored, command)


def log_evaluation(
    model: StoredModel, sites: Sequence[SiteCohort], scored: Mapping[str, ScoredCohort], command: str
) -> Run:
    """The run becomes evidence of each version in the store that holds this very bundle."""
    label, names = model.pipeline.label, ", ".join(scored)
    tags = {**code_tags(), **task_tags(model.manifest.task), COMMAND: command}
    for site in sites:
        tags |= site.tags(site.name)
    config = {"model": label, "cohorts": {site.name: site.table.config() for site in sites}}
    for remark in unknown_history(model):
        print(remark)
    with Run.create(model.name, f"{label} on {names}", config=config, tags=tags).active() as run:
        log_left_out(pd.concat([site.dropped for site in sites]), run)
        card = site_card(model, {site.name: site for site in sites}, f"{label} on {names}")
        log_report(run, card, scored, ReportSettings())
    show_report(run)
    for version in versions_of(str(model.manifest.lineage.get("run")), model.manifest.checksum):
        add_evidence(version, dict.fromkeys(scored, run))
        back_up(version)
        print(f"Added to the evidence of {version_uri(version)}: {names}")
    return run


def site_card(model: StoredModel, sites: Mapping[str, SiteCohort], run_name: str, *remarks: str) -> Card:
    """`sites` go by their names in the run."""
    return Card(
        name=model.name,
        run_name=run_name,
        manifest=model.manifest,
        scales=model.scales_with(scale for site in sites.values() for scale in site.scales),
        data={role: (site.name, site.films) for role, site in sites.items()},
        dropped=pd.concat([site.dropped.assign(set=role) for role, site in sites.items()]),
        segmenter_dice=model.part("segmenter").record.metrics.get("segmenter/test_dice"),
        phantoms=model.is_of_phantoms,
        remarks=[
            *remarks,
            *(note for site in sites.values() for note in site.notes),
            *unknown_history(model),
        ],
    )
