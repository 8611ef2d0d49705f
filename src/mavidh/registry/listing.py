"""What `mavidh models` says of each version: as a record, and as a table for people."""

from collections.abc import Mapping, Sequence
from typing import Any

from mlflow.entities.model_registry import ModelVersion

from mavidh.errors import MavidhError
from mavidh.registry.backup import version_run
from mavidh.registry.evidence import CV, SEGMENTER, TASK, TASK_KIND, VALIDATION, cohort_runs
from mavidh.registry.figures import logged_name
from mavidh.registry.versions import SEGMENTER_VERSION, pipeline_models, versions
from mavidh.tracking.provenance import COMMIT, UNCOMMITTED

#: By kind of task: the metric, and its title.
_MAIN_FIGURES = {"binary": ("auroc", "AUROC"), "continuous": ("mae", "MAE"), "ordinal": ("kappa", "kappa")}
_ENDS = ("", "_low", "_high", "_standard_error")
_DATA = ("training", "validation", "masks")
#: The keys of a version's record. `validation` and `cv` are its `metric` on those cohorts.
COLUMNS = (
    *("model", "version", "aliases", "gate", "task", "metric"),
    *(cohort + end for cohort in (VALIDATION, CV) for end in _ENDS),
    *("dice", "cohorts", "segmenter", *(f"{part}_hash" for part in _DATA)),
    *("commit", "uncommitted_changes", "run"),
    *(f"dice{end}" for end in _ENDS[1:]),
)


def version_records(name: str) -> list[dict[str, Any]]:
    """Oldest first. What is not known is None."""
    aliases = pipeline_models()[name].aliases
    return [_record(version, aliases) for version in versions(name)]


def version_table(records: Sequence[Mapping[str, Any]]) -> list[list[str]]:
    """A header and a row for every version, or nothing. Only the kinds of task present get their columns."""
    rows = [_describe(record) for record in records]
    header = [column for column in (rows[0] if rows else ()) if any(row[column] for row in rows)]
    return [header, *([row[column] or "-" for column in header] for row in rows)] if rows else []


def _record(version: ModelVersion, aliases: Mapping[str, str]) -> dict[str, Any]:
    try:
        run = version_run(version)
        run_id, metrics, tags, cohorts = run.id, run.metrics, run.tags, list(cohort_runs(run, version))
    except MavidhError:  # the version outlives its run
        run_id, metrics, tags, cohorts = version.run_id, {}, {}, []
    task, (metric, _) = tags.get(TASK, "binary"), _MAIN_FIGURES[tags.get(TASK_KIND, "binary")]
    logged = {cohort: logged_name(metrics, cohort, metric, task) for cohort in (VALIDATION, CV)}
    number, changed = str(version.version), tags.get(UNCOMMITTED)
    return {
        "model": version.name,
        "version": int(number),
        "aliases": ",".join(sorted(alias for alias, its in aliases.items() if str(its) == number)) or None,
        "gate": version.tags.get("gate", "").partition(":")[0] or None,
        "task": task if tags else None,
        "metric": metric,
        **{
            cohort + end: name and metrics.get(name + end) for cohort, name in logged.items() for end in _ENDS
        },
        "dice": metrics.get(f"{SEGMENTER}/test_dice"),
        **{f"dice{end}": metrics.get(f"{SEGMENTER}/test_dice{end}") for end in _ENDS[1:]},
        "cohorts": ",".join(cohorts) or None,
        "segmenter": version.tags.get(SEGMENTER_VERSION),
        **{f"{part}_hash": tags.get(f"data.{part}_hash") for part in _DATA},
        "commit": tags.get(COMMIT),
        "uncommitted_changes": changed and changed == "True",
        "run": run_id or None,
    }


def _describe(record: Mapping[str, Any]) -> dict[str, str]:
    """The figures of other kinds of task are empty."""
    text = {name: "-" if value is None else str(value) for name, value in record.items()}
    return {
        **{name: text[name] for name in ("version", "aliases", "gate")},
        **{
            f"{label} {title}": _figure(record, cohort) if metric == record["metric"] else ""
            for metric, title in _MAIN_FIGURES.values()
            for label, cohort in {"validation": VALIDATION, "CV": CV}.items()
        },
        "Dice": _figure(record, "dice"),
        **{name: text[name] for name in ("task", "cohorts", "segmenter")},
        **{part: text[f"{part}_hash"][:8] for part in _DATA},
        "commit": text["commit"][:8] + "+" * bool(record["uncommitted_changes"]),
        "run": text["run"],
    }


def _figure(record: Mapping[str, Any], name: str) -> str:
    value, low, high, error = (record[name + end] for end in _ENDS)
    if value is None:
        return "-"
    if low is not None and high is not None:
        return f"{value:.3f} ({low:.3f}-{high:.3f})"
    return f"{value:.3f}" + ("" if error is None else f" (SE {error:.3f})")
