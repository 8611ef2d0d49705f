"""Starting or continuing a sweep, and seeing it through whatever becomes of its workers."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout
from optuna.trial import FrozenTrial

from mavidh.errors import MavidhError
from mavidh.evaluation.metrics.objectives import lower_is_better
from mavidh.stages.cache_entries import SWEEPS
from mavidh.stages.code import code_tags
from mavidh.stages.fine_tune import network_experiment
from mavidh.stages.left_out import count_left_out
from mavidh.stages.runner import Memo
from mavidh.stages.segmenter import segmenter_experiment
from mavidh.sweeps.leaderboard import STATES
from mavidh.sweeps.plan import Plan
from mavidh.sweeps.study import Study
from mavidh.sweeps.worker import Sweep
from mavidh.tracking.runs import KEY, SWEEP, Run, close_abandoned_runs

# Runs that many workers, which take only the trial of that number if one is given. Gives what killed one.
# A worker that reaches its time limit is not killed: it returns, and leaves its trial open.
Launch = Callable[[int, int | None], Exception | None]


@contextmanager
def open_sweep(plan: Plan) -> Iterator[Sweep]:
    plan, runner, key = plan.examined(Memo())
    count_left_out(runner.data.dropped)
    for note in runner.data.notes:
        print(note)
    close_abandoned_runs()
    experiment = network_experiment(runner.settings) if plan.of_networks else runner.settings.name
    experiment = segmenter_experiment(runner.settings) if plan.of_segmenters else experiment
    sweeps, run = plan.cache / SWEEPS, Run.latest(experiment, key, finished=None)
    if run is None or not (sweeps / run.id).exists():
        varied = ", ".join(plan.space.varying())
        command = plan.command_line(plan.command, ["-m", *plan.master.hydra.overrides.task])
        tags = {**code_tags(), KEY: key, SWEEP: command}
        run = Run.create(
            experiment, f"sweep: {varied}".rstrip(": "), config={"objective": plan.objective}, tags=tags
        )
    study = Study(sweeps / run.id, plan.space, plan.size, lower_is_better(plan.objective), plan.sweep.seed)
    sweep = Sweep(plan, study, experiment, run)
    try:
        lock = FileLock(driver_lock(sweep)).acquire(timeout=2)
    except Timeout:
        raise MavidhError(f"This sweep is running already, as {run.id}.") from None
    with lock, run.active():
        try:
            yield sweep
        finally:
            close_abandoned_runs()  # joblib stops its workers by killing them


def driver_lock(sweep: Sweep) -> Path:
    """Held by the command that the user typed. Workers stop when it is free."""
    return sweep.study.folder / "driver.lock"


def drive(sweep: Sweep, launch: Launch, workers: int) -> None:
    study = sweep.study
    while (left := max(study.size, len(study.trials())) - (ended := len(study.trials(*STATES)))) > 0:
        saved = _checkpoints(sweep)
        death = launch(min(workers, left), None)
        if death is None and (len(study.trials(*STATES)) > ended or _checkpoints(sweep) != saved):
            continue  # the workers met a time limit but made progress, so they are started again
        # One worker's death can take others along, so a trial is blamed only if it dies when alone.
        for trial in study.unfinished():
            _try_alone(sweep, launch, trial)
        if len(study.trials(*STATES)) == ended:
            raise MavidhError(f"The workers ended before any trial did: {death or 'they ran out of time'}")


def _try_alone(sweep: Sweep, launch: Launch, trial: FrozenTrial) -> None:
    while True:
        saved = _checkpoints(sweep)
        death = launch(1, trial.number)
        if all(each.number != trial.number for each in sweep.study.unfinished()):
            return None
        if death:
            reason = f"Its process died twice, perhaps out of memory or time ({type(death).__name__})."
            return sweep.fail(trial, reason)
        if _checkpoints(sweep) == saved:
            return sweep.fail(trial, "It does not fit in the time limit: raise hydra.launcher.timeout_min.")


def _checkpoints(sweep: Sweep) -> dict[Path, int]:
    """Changes with each epoch that a network saves."""
    times = {}
    for file in sweep.plan.cache.glob("*/*/*/last.ckpt"):
        with suppress(FileNotFoundError):  # another command may share the cache
            times[file] = file.stat().st_mtime_ns
    return times
