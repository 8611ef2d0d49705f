"""Log a network's epochs to its run, and stop a trial that is doing badly."""

from collections.abc import Callable

from mavidh.tracking.runs import FAILURE, Run

Pruner = Callable[[int, float], bool]  # whether an epoch's figure is too poor to go on


class Pruned(BaseException):
    """Not an error: the run is marked KILLED."""


def log_epoch(
    run: Run,
    logged: int,
    pruner: Pruner | None,
    monitor: str,
    epoch: int,
    metrics: dict[str, float],
    under: str = "",
) -> bool:
    """A `Watcher`, once the first four are given. `under` goes after the first part of each metric's name.

    It may be called in another process than the one that trains the part, so the run carries the verdict.
    """
    if epoch > logged:  # an epoch that was logged but not saved is trained again
        run.log_metrics({placed_under(under, name): value for name, value in metrics.items()}, step=epoch)
    if weak := pruner is not None and pruner(epoch, metrics[monitor]):
        run.set_tags({FAILURE: f"Its {monitor} was worse than the median after epoch {epoch}."})
    return weak


def placed_under(group: str, metric: str) -> str:
    return metric.replace("/", f"/{group}/", 1) if group else metric
