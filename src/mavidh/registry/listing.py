"""The table of a model's versions that `mavidh models` prints."""

from collections.abc import Mapping

from mlflow.entities.model_registry import ModelVersion

from mavidh.errors import MavidhError
from mavidh.registry.backup import version_run
from mavidh.registry.evidence import CV, SEGMENTER, TASK, TASK_KIND, VALIDATION, cohort_runs
from mavidh.registry.figures import logged_name
from mavidh.registry.versions import SEGMENTER_VERSION, pipeline_models, versions

#: By kind of task: the metric, and its title.
_MAIN_FIGURES = {"binary": ("auroc", "AUROC"), "continuous": ("mae", "MAE"), "ordinal": ("kappa", "kappa")}


def list_versions(name: str) -> list[list[str]]:
    """A header and a row for every version, or nothing. Only the kinds of task present get their columns."""
    aliases = pipeline_models()[name].aliases
    rows = [_describe(version, aliases) for version in versions(name)]
    header = [column for column in (rows[0] if rows else ()) if any(row[column] for row in rows)]
    return [header, *([row[column] or "-" for column in header] for row in rows)] if rows else []


def _describe(version: ModelVersion, aliases: Mapping[str, str]) -> dict[str, str]:
    """The figures of other kinds of task are empty."""
    try:
        run = version_run(version)
        metrics, tags, cohorts = run.metrics, run.tags, list(cohort_runs(run, version))
    except MavidhError:  # the version outlives its run
        metrics, tags, cohorts = {}, {}, []
    task, kind = tags.get(TASK, "binary"), tags.get(TASK_KIND, "binary")
    figures = {
        f"{label} {title}": _figure(metrics, logged_name(metrics, cohort, metric, task))
        if of_kind == kind
        else ""
        for of_kind, (metric, title) in _MAIN_FIGURES.items()
        for label, cohort in {"validation": VALIDATION, "CV": CV}.items()
    }
    number = str(version.version)
    changed = "+" * (tags.get("mavidh.uncommitted_changes") == "True")
    return {
        "version": number,
        "aliases": ",".join(sorted(alias for alias, its in aliases.items() if str(its) == number)) or "-",
        "gate": version.tags.get("gate", "-").partition(":")[0],
        **figures,
        "Dice": _figure(metrics, f"{SEGMENTER}/test_dice"),
        "task": task if tags else "-",
        "cohorts": ",".join(cohorts) or "-",
        "segmenter": version.tags.get(SEGMENTER_VERSION, "-"),
        **{part: tags.get(f"data.{part}_hash", "-")[:8] for part in ("training", "validation", "masks")},
        "commit": tags.get("mlflow.source.git.commit", "-")[:8] + changed,
        "run": version.run_id or "-",
    }


def _figure(metrics: Mapping[str, float], name: str | None) -> str:
    if name is None or name not in metrics:
        return "-"
    if f"{name}_low" in metrics:
        return f"{metrics[name]:.3f} ({metrics[f'{name}_low']:.3f}-{metrics[f'{name}_high']:.3f})"
    error = metrics.get(f"{name}_standard_error")
    return f"{metrics[name]:.3f}" + ("" if error is None else f" (SE {error:.3f})")
