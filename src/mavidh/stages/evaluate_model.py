"""Judge any model on new cohorts, in a run of its own. It trains nothing, and needs no training data."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path

import pandas as pd

from mavidh.data.cohort import Cohort
from mavidh.evaluation.report.card import Card, ReportSettings, ScoredCohort
from mavidh.registry.evidence import add_evidence, versions_of
from mavidh.registry.versions import version_uri
from mavidh.stages.bundle import COMMAND, task_tags
from mavidh.stages.code import code_tags
from mavidh.stages.evaluate import log_report
from mavidh.stages.headlines import show_report
from mavidh.stages.left_out import log_left_out
from mavidh.stages.scored_cohort import score_cohort, unknown_history
from mavidh.stages.site_table import SiteTable
from mavidh.stages.taken import StoredModel
from mavidh.tasks.scale import Scale
from mavidh.tracking.runs import Run

#: By name: the table, the cohort that was read from it, and the rows that were left out.
PreparedTables = Mapping[str, tuple[SiteTable, Cohort, pd.DataFrame]]


def evaluate_model(
    model: StoredModel, tables: Sequence[SiteTable], *, scales: Sequence[Scale], cache: Path, command: str
) -> Run:
    """`scales` are any beyond the model's own and the built-in ones. `command` is recorded in the run."""
    prepared = {table.name: (table, *table.prepare(model.scales_with(scales))) for table in tables}
    scored = {
        name: score_cohort(model, name, cohort.films, model.label_set, cache)
        for name, (_, cohort, _) in prepared.items()
    }
    return log_evaluation(model, prepared, scored, command)


def log_evaluation(
    model: StoredModel, prepared: PreparedTables, scored: Mapping[str, ScoredCohort], command: str
) -> Run:
    """The run becomes evidence of each version in the store that holds this very bundle."""
    label, tags = model.pipeline.label, {**code_tags(), **task_tags(model.manifest.task), COMMAND: command}
    for name, (table, cohort, _) in prepared.items():
        tags |= table.tags(name, cohort.films)
    config = {
        "model": label,
        "cohorts": {name: table.config() for name, (table, _, _) in prepared.items()},
        "scales": [
            asdict(scale) for scale in rated_scales(model, prepared) if scale not in model.scales_with([])
        ],
    }
    for remark in unknown_history(model):
        print(remark)
    run_name = f"{label} on {', '.join(prepared)}"
    with Run.create(model.name, run_name, config=config, tags=tags).active() as run:
        card = site_card(model, prepared, run_name)
        assert card.dropped is not None
        log_left_out(card.dropped, run)
        log_report(run, card, scored, ReportSettings())
    show_report(run)
    for version in versions_of(model.run.id) if model.run else []:
        add_evidence(version, dict.fromkeys(prepared, run))
        print(f"Added to the evidence of {version_uri(version)}: {', '.join(prepared)}")
    return run


def site_card(model: StoredModel, prepared: PreparedTables, run_name: str, *remarks: str) -> Card:
    notes = [note for _, cohort, _ in prepared.values() for note in cohort.notes]
    return Card(
        name=model.name,
        run_name=run_name,
        manifest=model.manifest,
        scales=rated_scales(model, prepared),
        data={name: (table.path.name, cohort.films) for name, (table, cohort, _) in prepared.items()},
        dropped=pd.concat([dropped.assign(set=name) for name, (_, _, dropped) in prepared.items()]),
        segmenter_dice=model.part("segmenter").record.metrics.get("segmenter/test_dice"),
        phantoms=model.is_of_phantoms,
        remarks=[*remarks, *notes, *unknown_history(model)],
    )


def rated_scales(model: StoredModel, prepared: PreparedTables) -> list[Scale]:
    return model.scales_with([scale for _, cohort, _ in prepared.values() for scale in cohort.scales])
