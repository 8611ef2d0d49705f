"""The metrics that sweeps may choose by. None of them has seen the validation cohort or the test split."""

import re
from collections.abc import Iterable

from mavidh.errors import MavidhError
from mavidh.tasks.scale import Scale
from mavidh.tasks.task import Task

SCORER_OBJECTIVE = "cv/auroc"
SEGMENTER_OBJECTIVE = "segmenter/best_validation_dice"
HELD_OUT = "network/held_out_"  # starts the figures of a fine-tuned network
NETWORK_OBJECTIVE = f"{HELD_OUT}error"
_ERRORS = re.compile(
    r"(^|[/_])(mae|brier|refused|refusal_rate|error)"
    r"(_positive|_negative|_difference)?(_low|_high)?$"
)


def objective_of(task: Task) -> str:
    """What a sweep of severity models chooses by, unless it is told otherwise."""
    if task.kind == "binary":
        return SCORER_OBJECTIVE
    return f"cv/{task.target}_{'kappa' if task.kind == 'ordinal' else 'mae'}"


def headline_metrics(task: Task, scales: Iterable[Scale]) -> list[str]:
    """The few that a leaderboard shows, the objective first. A trial may lack any but the objective."""
    if task.scale:
        beside = [f"cv/{task.target}_{name}" for name in ("mae", "kappa", "spearman")]
        return list(dict.fromkeys([objective_of(task), *beside]))
    scale = headline_scale(scales)
    return [SCORER_OBJECTIVE, "cv/ap_films/auroc", *([f"cv/{scale.name}_spearman"] if scale else [])]


def network_headlines(scales: Iterable[Scale]) -> list[str]:
    """Those of a fine-tuned network's trial."""
    by_scale = [f"{scale.name}_{name}" for scale in scales for name in ("mae", "pearson")]
    return [HELD_OUT + name for name in ("error", *by_scale, "map_dice")]


def headline_scale(scales: Iterable[Scale]) -> Scale | None:
    """Where there is room for one: the first with the most regions, which says most about the lungs."""
    return max(scales, key=lambda scale: len(scale.regions), default=None)


def check_objective(name: str) -> None:
    if name != SEGMENTER_OBJECTIVE and not name.startswith(("cv/", HELD_OUT)):
        raise MavidhError(
            f"A sweep cannot choose by {name}: use {SEGMENTER_OBJECTIVE}, {NETWORK_OBJECTIVE}, "
            f"or a cross-validated metric such as {SCORER_OBJECTIVE} or cv/SCALE_spearman."
        )


def lower_is_better(name: str) -> bool:
    return bool(_ERRORS.search(name))


def standard_error_of(name: str) -> str:
    return f"{name}_standard_error"
