"""Set runs against each other, on each set of films that they logged."""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from mavidh.evaluation.analyses.pairing import compare_dice, compare_scores, mismatch
from mavidh.evaluation.metrics.comparison import Comparison
from mavidh.evaluation.report.figures import group_boxes
from mavidh.evaluation.report.plotting import save
from mavidh.evaluation.tables import OUT_OF_FOLD, SCORES, parse_table
from mavidh.registry.references import differences, provenance
from mavidh.tasks.scale import Scale
from mavidh.tracking.runs import Run, flatten
from mavidh.tracking.transfer import STANDS_FOR

_UNSET = {"-", "None", "[]"}


@dataclass(frozen=True)
class Films:
    """A table that runs log."""

    title: str
    artifact: str
    lacking: str  # why a run has none
    measure: Callable[[pd.DataFrame, pd.DataFrame, list[Scale]], Iterator[tuple[str, Comparison]]]
    truth: str | None  # the parameters or tags that say what counts as right, where the table does not
    refusals: str | None = None  # the metric that counts the films with no row
    plot: str | None = None


KINDS = (
    Films("Out of fold", OUT_OF_FOLD, "it has no scorer", compare_scores, "labels", "cv/refused", "cv.png"),
    Films("Validation cohort", SCORES, "it is not evaluated", compare_scores, None, None, "validation.png"),
    Films(
        "Segmenter's test split",
        "splits.csv",
        "it has no test Dice",
        lambda films, baseline, _: compare_dice(films, baseline),
        "data.masks_hash",
    ),
)


@dataclass(frozen=True)
class Section:
    """Runs go by the names that `compare` was given."""

    title: str
    baseline: str  # the first run that has the table
    figures: dict[str, dict[str, Comparison]]  # by run, then by figure
    left_out: dict[str, str]  # why
    refused: dict[str, int]
    plot: Path | None


def what_differed(runs: Collection[Run]) -> dict[str, list[str]]:
    """Settings, then data and code."""
    configs, tags = zip(*((run.config(), provenance(run.tags)) for run in runs), strict=True)
    # An imported or restored run has its labels, and no other setting.
    are_lost, unknown = [STANDS_FOR in run.tags for run in runs], {}
    if any(are_lost):
        configs = tuple({"labels": config.get("labels")} for config in configs)
        unknown = {"other settings": ["unknown" if lost else "known" for lost in are_lost]}
    ignored = ["run_name", "register", "cache_dir"]
    if not all("chosen" in each for each in configs):  # DVC does not say which option of a group it took
        ignored.append("chosen")
    flat = [flatten({name: config[name] for name in config.keys() - ignored}) for config in configs]
    # A setting that an earlier release lacked, and that is not set, is no difference.
    settings = {name: values for name, values in differences(flat).items() if not set(values) <= _UNSET}
    return settings | unknown | differences(tags)


def compare(runs: Mapping[str, Run], plots: Path) -> Iterator[Section]:
    for kind in KINDS:
        having = {name: run for name, run in runs.items() if run.has(kind.artifact)}
        if having:
            lacking = {name: kind.lacking for name in runs if name not in having}
            yield _section(kind, having, lacking, plots)


def _own_scales(run: Run) -> list[Scale]:
    """A run's config holds each of the user's scales whole."""
    config = run.config()
    named = [*config.get("scales", []), config.get("task", {}).get("scale")]
    return [Scale.read(scale) for scale in named if scale]


def _section(kind: Films, runs: Mapping[str, Run], left_out: dict[str, str], plots: Path) -> Section:
    tables = {name: parse_table(run.read(kind.artifact)) for name, run in runs.items()}
    absent = {name: int(run.metrics.get(kind.refusals or "", 0)) for name, run in runs.items()}
    scales = [scale for run in runs.values() for scale in _own_scales(run)]
    first, *others = runs
    figures = {}
    for name in others:
        differing = what_differed([runs[first], runs[name]])
        if kind.truth and any(each.startswith(kind.truth) for each in differing):
            left_out[name] = f"`{kind.truth}` differs"
        elif reason := mismatch(tables[name], tables[first], (absent[name], absent[first]), scales):
            left_out[name] = reason
        else:
            figures[name] = dict(kind.measure(tables[name], tables[first], scales))
    shown = {name: tables[name] for name in (first, *figures)}
    refused = {
        # Out of fold, a film with no score is one that a fine-tuned network has learnt from.
        name: absent[name] if kind.refusals else int(films["score"].isna().sum())
        for name, films in shown.items()
        if "score" in films
    }
    if plot := (plots / kind.plot if kind.plot and figures else None):
        titles = (f"{name}: {runs[name].tags['mlflow.runName'][:40]}" for name in shown)
        save(group_boxes(dict(zip(titles, shown.values(), strict=True))), plot)
    return Section(kind.title, first, figures, left_out, refused, plot)
