"""What a sweep's command asks for."""

import shlex
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

from hydra.core.config_loader import ConfigLoader
from hydra.errors import HydraException, MissingConfigException
from omegaconf import DictConfig, OmegaConf, open_dict
from omegaconf.errors import OmegaConfBaseException
from pydantic import ValidationError

from mavidh.errors import MavidhError
from mavidh.evaluation.metrics.objectives import (
    HELD_OUT,
    SEGMENTER_OBJECTIVE,
    check_objective,
    headline_metrics,
    network_headlines,
    objective_of,
)
from mavidh.stages.cache import digest
from mavidh.stages.hydra_config import pin, read_settings
from mavidh.stages.runner import Memo, Runner
from mavidh.stages.segmenter import trial_key
from mavidh.stages.settings import Section, Settings, explain
from mavidh.sweeps.space import Point, Space, read_space
from mavidh.tracking.migrations import migrate_config


class SweepSettings(Section):
    """`conf/sweep/grid.yaml` explains each."""

    space: dict[str, Any]
    trials: int | None
    objective: str | None
    standard_errors: float
    prune_after: float | None
    seed: int
    workers: int | None

    @classmethod
    def read(cls, master: DictConfig) -> Self:
        if "sweep" not in master:
            raise MavidhError("sweep cannot be left out of a sweep.")
        given = master.sweep and OmegaConf.to_container(master.sweep, resolve=True)
        try:
            settings = cls.model_validate(migrate_config({"sweep": given})["sweep"])
        except ValidationError as error:
            raise MavidhError(explain(error.errors()[0], "sweep")) from error
        for name, count in {"trials": settings.trials, "workers": settings.workers}.items():
            if count is not None and count < 1:
                raise MavidhError(f"sweep.{name} must be a whole number above 0, not {count}.")
        return settings


@dataclass(frozen=True)
class Plan:
    """What a sweep is to try. It composes each trial's config, and reads that into typed settings."""

    command: str
    master: DictConfig  # Hydra's whole config, without what is swept
    loader: ConfigLoader
    sweep: SweepSettings
    space: Space
    fixed: list[str]
    # These are known once the plan is `examined`.
    objective: str = ""
    headlines: tuple[str, ...] = ()  # the metrics to show beside the objective
    cache: Path = Path()
    pinned: dict[str, str] = field(default_factory=dict)  # an alias that moves must not change later trials

    @classmethod
    def of(cls, command: str, master: DictConfig, loader: ConfigLoader) -> Self:
        sweep = SweepSettings.read(master)
        space, fixed = read_space(sweep.space, list(master.hydra.overrides.task), loader)
        if objective := sweep.objective or (SEGMENTER_OBJECTIVE if command == "train-segmenter" else ""):
            check_objective(objective)
        if sweep.trials is None and space.size == float("inf"):
            raise MavidhError(
                "An interval cannot be tried whole: say how many points, as in sweep.trials=30."
            )
        return cls(command, master, loader, sweep, space, fixed, objective)

    @property
    def size(self) -> int:
        return int(min(self.sweep.trials or self.space.size, self.space.size))

    @property
    def of_segmenters(self) -> bool:
        return self.objective == SEGMENTER_OBJECTIVE

    @property
    def of_networks(self) -> bool:
        return self.objective.startswith(HELD_OUT)

    def overrides(self, point: Point) -> list[str]:
        return [*self.fixed, *self.space.overrides(point)]

    def settings(self, point: Point) -> Settings:
        cfg = self.loader.load_sweep_config(self.master, overrides := self.overrides(point))
        with open_dict(cfg):
            choices = cfg.pop("hydra").runtime.choices
        return read_settings(cfg, choices=choices, overrides=overrides, pin=self._pin)

    def examined(self, memo: Memo) -> tuple[Self, Runner, str]:
        """The whole plan, a trial's runner, and a key that changes with any option, data, weights or code."""
        runners, keys, errors = [], list[str](), []
        for point in {tuple(self.overrides(sample)): sample for sample in self.space.samples()}.values():
            try:
                keys.append(self._key(runner := Runner(self.settings(point), memo=memo)))
                runners.append(runner)
            except MissingConfigException:
                raise
            except (MavidhError, HydraException, OmegaConfBaseException) as error:  # its trial will say so
                errors.append(error)
        if not runners:
            raise errors[0]
        settings = runners[0].settings
        if not self.objective and any(runner.settings.task != settings.task for runner in runners):
            raise MavidhError("These trials have different tasks, so no one objective can rank them.")
        objective = self.objective or objective_of(settings.task)
        scales = runners[0].data.scales
        headlines = network_headlines(scales) if self.of_networks else headline_metrics(settings.task, scales)
        plan = replace(self, objective=objective, headlines=tuple(headlines), cache=settings.cache)
        search = self.sweep.seed, self.sweep.prune_after
        return plan, runners[0], digest(keys, repr(self.space), sorted(self.fixed), objective, search)

    def command_line(self, command: str, overrides: list[str]) -> str:
        sources = self.master.hydra.runtime.config_sources
        folders = [f"--config-dir={each.path}" for each in sources if each.provider == "command-line"]
        return shlex.join(["mavidh", command, *overrides, *folders])

    def winning_command(self, point: Point) -> str:
        overrides = [each for each in self.overrides(point) if not each.lstrip("+").startswith("register=")]
        return self.command_line("train-segmenter" if self.command == "train-segmenter" else "run", overrides)

    def _key(self, runner: Runner) -> str:
        part = "segmenter" if self.of_segmenters else "severity"
        if taken := getattr(runner.settings.take, part):
            raise MavidhError(f"There is nothing to rank: the {part} is taken from {taken}.")
        if self.of_networks and not runner.fine_tunes:
            raise MavidhError(
                "There is no network to rank: give one, as in network=vit, and enough rated patients."
            )
        return (
            trial_key(runner.settings, runner.data)
            if self.of_segmenters
            else digest(runner.recipe_key, runner.settings.take)
        )

    def _pin(self, model: str) -> str:
        if model not in self.pinned:
            self.pinned[model] = pin(model)
        return self.pinned[model]
