"""The commands that take Hydra's overrides: `run`, and each of its stages."""

import re
from functools import partial
from typing import TYPE_CHECKING

from mavidh.cli.hydra_app import run_with_hydra
from mavidh.cli.signals import exit_on_signals
from mavidh.errors import MavidhError

if TYPE_CHECKING:
    from mavidh.stages.settings import Settings


def main(command: str, arguments: list[str]) -> int:
    run_ids = [argument for argument in arguments if re.fullmatch(r"[0-9a-f]{32}", argument)]
    if command in ("evaluate", "register") and run_ids:
        if len(run_ids) < len(arguments):
            raise MavidhError(f"A run has its own settings, so `mavidh {command} RUN` takes no overrides.")
        with exit_on_signals():
            _continue_runs(command, run_ids)
    else:
        run_with_hydra(partial(_run, command), command, arguments)
    return 0


def _run(command: str, settings: Settings) -> None:
    if settings.analysis:  # it needs no images, and trains and registers nothing
        from mavidh.stages.analysis import analyse
        from mavidh.stages.printing import show_run

        show_run(analyse(settings))
    else:
        from mavidh.stages.runner import Runner

        Runner(settings).run(command)


def _continue_runs(command: str, run_ids: list[str]) -> None:
    from mavidh.stages.register import register
    from mavidh.stages.runner import Runner
    from mavidh.tracking.runs import Run

    for run in [Run.get(run_id) for run_id in run_ids]:
        Runner.ensure_bundle(run)
        if command == "register":
            register(run)
        else:
            Runner.of(run).evaluate(run)
