"""`-m`: launching a sweep's workers, and printing its course and its result."""

import os
import signal
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from threading import Event, Thread
from typing import Any

from hydra.core.plugins import Plugins
from hydra.core.utils import JobReturn, env_override
from hydra.types import HydraContext, TaskFunction
from joblib import effective_n_jobs
from omegaconf import DictConfig

from mavidh.cli.quiet import quieten_libraries
from mavidh.cli.signals import exit_on_signals, stop_at_time_limit
from mavidh.errors import MavidhError
from mavidh.inference.threads import cores
from mavidh.serving.connection import retry_environment
from mavidh.sweeps.driver import drive, driver_lock, open_sweep
from mavidh.sweeps.leaderboard import STATES, result
from mavidh.sweeps.plan import Plan
from mavidh.sweeps.report import report, save_view, summary
from mavidh.sweeps.worker import Sweep
from mavidh.tracking.processes import is_held
from mavidh.tracking.runs import KEY
from mavidh.tracking.views import view_address

_UNRANKED = ("check", "prepare", "extract")
_THREADS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "OPENCV_FOR_THREADS_NUM")


def sweep(command: str, master: DictConfig, context: HydraContext, task: TaskFunction) -> None:
    plan = Plan.of(command, master, context.config_loader)
    if command in _UNRANKED or "analysis" in master:
        _raise_failure(_launch(plan, context, task, [plan.overrides(each) for each in plan.space.points()]))
        return
    with open_sweep(plan) as opened:
        plan = opened.plan
        master.hydra.sweep.dir = str(opened.study.folder)  # for submitit's logs
        save_view(opened)
        ended = len(opened.study.trials(*STATES))
        print(f"sweep {opened.run.id}: {plan.size} trials" + f", {ended} done already" * bool(ended))
        print(f"In `mavidh ui`: {view_address(opened.run)}", flush=True)

        def launch(workers: int, only: int | None) -> Exception | None:
            try:
                jobs = _launch(plan, context, partial(_work, opened, only), [plan.fixed] * workers)
            except Exception as death:
                return death
            _raise_failure(jobs)
            return None

        drive(opened, launch, _workers(master))
        board = report(opened)
        if board.winner is None:
            opened.run.set_tags({KEY: "none"})  # once the cause is mended, the same command starts afresh
            raise MavidhError(f"Every trial failed. The first: {board.table['note'][0]}")
        print(f"\n{summary(board, plan)}")


def _workers(master: DictConfig) -> int:
    launcher = master.hydra.launcher
    if "submitit_folder" in launcher:
        return master.sweep.workers or 2
    if "n_jobs" in launcher:
        launcher.n_jobs = master.sweep.workers or launcher.n_jobs
    return effective_n_jobs(launcher.get("n_jobs", 1))


def _launch(plan: Plan, context: HydraContext, task: TaskFunction, jobs: list[list[str]]) -> Any:
    launcher = Plugins.instance().instantiate_launcher(context, task, plan.master)
    parallel = min(_workers(plan.master), len(jobs))
    share = dict.fromkeys(_THREADS, str(max(1, cores() // parallel)))
    on_slurm = "partition" in plan.master.hydra.launcher  # where each job has cores of its own
    with env_override(retry_environment() | ({} if on_slurm else share)):
        return launcher.launch(jobs, initial_job_idx=0)


def _raise_failure(jobs: list[JobReturn]) -> None:
    for job in jobs:
        if isinstance(job._return_value, Exception):  # `return_value` would print Hydra's own message
            raise job._return_value


def _work(sweep: Sweep, only: int | None, cfg: DictConfig) -> None:
    quieten_libraries()
    with stop_at_time_limit(), exit_on_signals(), _following_driver(sweep):
        for trial in sweep.work(only):
            outcome = result(trial).get("reason") or f"{sweep.plan.objective} {trial.value:.4f}"
            count = f"{len(sweep.study.trials(*STATES))}/{sweep.study.size}"
            print(
                f"{count:>7} {STATES[trial.state]:9}{sweep.plan.space.title(trial.params)}: {outcome}",
                flush=True,
            )


@contextmanager
def _following_driver(sweep: Sweep) -> Iterator[None]:
    """Launchers leave their workers running when the command is killed."""
    done = Event()

    def follow() -> None:
        while not done.wait(0.5):
            if not is_held(driver_lock(sweep)):
                os.kill(os.getpid(), signal.SIGTERM)
                return

    Thread(target=follow, daemon=True).start()
    try:
        yield
    finally:
        done.set()
