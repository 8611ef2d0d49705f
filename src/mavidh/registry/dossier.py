"""A model's dossier: its cards, evidence and lineage as a folder that may leave the hospital.

It is laid out as a run's artifacts are, and `record.json` holds the tags and metrics.
"""

import json
import re
import shutil
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

from mlflow.entities.model_registry import ModelVersion

from mavidh.errors import MavidhError
from mavidh.evaluation.tables import OUT_OF_FOLD, parse_table, scores_file, write_table
from mavidh.inference.manifest import Manifest
from mavidh.registry.anonymous import (
    anonymous_card,
    anonymous_table,
    local_paths,
    patient_numbers,
    without_paths,
)
from mavidh.registry.checks import has_training_patient_ids
from mavidh.registry.evidence import VALIDATION, cohort_runs, gathered_metrics, outcome_tags
from mavidh.serving.archive import BUNDLE
from mavidh.tasks.scale import Scale
from mavidh.tracking.runs import COMMAND, Run
from mavidh.tracking.store import client
from mavidh.tracking.transfer import STANDS_FOR

RECORD = "record.json"
CARD = "report.html"
# Not who ran it, the command, or other runs' ids. The same rule holds for what a file brings.
_SHARED_TAG = re.compile(
    r"data\.[\w-]+|mlflow\.(runName|source\.git\.commit)"
    r"|mavidh\.(version|code_hash|uncommitted_changes|task|task_kind|[\w-]+_outcome(_differs)?)"
)
# The first policy of a page binds it, whatever the rest of the page says.
_NO_SCRIPTS = (
    b'<!doctype html><meta charset="utf-8"><meta http-equiv="Content-Security-Policy"'
    b" content=\"default-src 'none'; img-src data:; style-src 'unsafe-inline'; form-action 'none'\">\n"
)
_TABLE_COLUMNS = {"name", "patient", "digest", "score"}


@dataclass(frozen=True)
class Record:
    """`labels` and `phantoms` are what a bundle of format 1 does not say of itself."""

    name: str
    labels: dict[str, Any] | None
    phantoms: bool
    tags: dict[str, str]
    metrics: dict[str, float]

    @classmethod
    def read(cls, folder: Path) -> Self:
        try:
            fields = json.loads((folder / RECORD).read_bytes())
            labels = fields["labels"] and {**fields["labels"], "_target_": str(fields["labels"]["_target_"])}
            return cls(
                str(fields["name"]),
                labels,
                bool(fields["phantoms"]),
                {name: str(value) for name, value in fields["tags"].items() if _SHARED_TAG.fullmatch(name)},
                {name: float(value) for name, value in fields["metrics"].items()},
            )
        except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
            raise MavidhError(f"The model's {RECORD} is damaged: {error!r}") from error


def write_dossier(
    folder: Path, run: Run, version: ModelVersion | None, scales: Sequence[Scale], *, tables: bool = True
) -> None:
    """Of the run's model, with the evidence that was added to `version`. `scales` are the model's."""
    runs, config, tags = cohort_runs(run, version), run.config(), run.tags
    cohorts = {name: parse_table(holder.read(scores_file(name))) for name, holder in runs.items()}
    metrics, paths = gathered_metrics(run, runs, cohorts), local_paths(config)
    folder.mkdir(parents=True, exist_ok=True)
    # A run that was imported has its cohorts' cards, even if it has none of their tables.
    folders = (each.path for each in client().list_artifacts(run.id) if each.is_dir)
    cards = {path: (run, path) for path in (CARD, *(f"{folder}/{CARD}" for folder in folders))}
    for name, holder in runs.items():
        tags |= {tag: value for tag, value in holder.tags.items() if tag in outcome_tags(name)}
        if holder.has(own_card := f"{name}/{CARD}"):
            cards[own_card] = holder, own_card
        elif holder != run:
            cards[own_card] = holder, CARD
    for name, (holder, artifact) in cards.items():
        if holder.has(artifact):
            page = anonymous_card(holder.read(artifact), local_paths([config, holder.config()]))
            (folder / name).parent.mkdir(exist_ok=True)
            (folder / name).write_text(page, encoding="utf-8")
    if tables:
        files = {scores_file(name): films for name, films in cohorts.items()}
        files |= {OUT_OF_FOLD: parse_table(run.read(OUT_OF_FOLD))} if run.has(OUT_OF_FOLD) else {}
        # The gate looks for a patient who is in both, so these two must number their patients alike.
        linked = {OUT_OF_FOLD, scores_file(VALIDATION)} if has_training_patient_ids(run) else set()
        for file, films in files.items():
            if file in linked:
                numbers = patient_numbers("patient", *(files[name] for name in linked & files.keys()))
            else:
                numbers = patient_numbers(file.partition("/")[0], films)
            write_table(anonymous_table(films, numbers, scales), folder / file)
    record = Record(
        version.name if version else config.get("name", ""),
        without_paths(config.get("labels"), paths),
        "generate" in (config.get("data") or {}),
        {name: without_paths(value, paths) for name, value in tags.items() if _SHARED_TAG.fullmatch(name)},
        metrics,
    )
    write_record(record, folder)


def write_record(record: Record, folder: Path) -> None:
    (folder / RECORD).write_text(json.dumps(asdict(record), indent=2, sort_keys=True))


def log_dossier(folder: Path, bundle: Path, manifest: Manifest, *, name: str, command: str) -> Run:
    """A run of the experiment `name` that stands for the one that made the bundle.

    Its config is made here, and holds no loader: a run's config names code, which the gate would call.
    """
    record = Record.read(folder)
    config = {
        "name": name,
        "labels": record.labels,
        "scales": [asdict(scale) for scale in manifest.scales],
        "data": {"generate": True} if record.phantoms else {},
    }
    tags = record.tags | {COMMAND: command, STANDS_FOR: str(manifest.lineage.get("run"))}
    with TemporaryDirectory() as scratch:
        for file in (*folder.glob(CARD), *folder.glob(f"*/{CARD}"), *folder.glob("*/*.csv")):
            _copy_checked(file, Path(scratch, file.relative_to(folder)))
        shutil.copytree(bundle, Path(scratch, BUNDLE), copy_function=shutil.copyfile, dirs_exist_ok=True)
        with Run.create(name, None, config=config, tags=tags).active() as run:
            run.log_folder(Path(scratch))
            run.log_figures(record.metrics)
    return run


def _copy_checked(file: Path, copy: Path) -> None:
    copy.parent.mkdir(exist_ok=True)
    if file.name == CARD:
        copy.write_bytes(_NO_SCRIPTS + file.read_bytes())
        return
    try:
        table = parse_table(file.read_bytes())
        table[sorted(_TABLE_COLUMNS)].astype({"score": float})
    except (ValueError, KeyError) as error:
        raise MavidhError(f"The model's {file.parent.name}/{file.name} is damaged: {error}") from error
    write_table(table, copy)
