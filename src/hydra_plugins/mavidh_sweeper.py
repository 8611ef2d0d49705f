"""Hydra finds sweepers only in this namespace, and imports it for every application. So it stays light."""

from typing import Any

from hydra.plugins.sweeper import Sweeper
from hydra.types import HydraContext, TaskFunction
from omegaconf import DictConfig


class MavidhSweeper(Sweeper):
    def __init__(self, command: str):
        self._command = command

    def setup(self, *, hydra_context: HydraContext, task_function: TaskFunction, config: DictConfig) -> None:
        self._context, self._task, self._config = hydra_context, task_function, config

    def sweep(self, arguments: list[str]) -> Any:
        from mavidh.cli.sweep import sweep

        sweep(self._command, self._config, self._context, self._task)
