"""What a sweep's command asks for."""

import shlex
from dataclasses import dataclass
from typing import Any, Self

from hydra.core.config_loader import ConfigLoader
from hydra.errors import HydraException, MissingConfigException
from omegaconf import DictConfig, open_dict
from omegaconf.errors import OmegaConfBaseException

from mavidh.errors import MavidhError
from mavidh.evaluation.metrics.objectives import SCORER_OBJECTIVE, SEGMENTER_OBJECTIVE, check_objective
from mavidh.stages.cache import digest
from mavidh.stages.fit import recipe_key
from mavidh.stages.segmenter import segmenter_key
from mavidh.stages.settings import check_settings, loggable, note_choices, plain
from mavidh.sweeps.space import Point, Space, read_space
from mavidh.sweeps.warm import Warm


@dataclass(frozen=True)
class Plan:
    command: str
    master: DictConfig  # Hydra's whole config, without what is swept
    loader: ConfigLoader
    space: Space
    fixed: list[str]
    objective: str

    @classmethod
    def of(cls, command: str, master: DictConfig, loader: ConfigLoader) -> Self:
        space, fixed = read_space(plain(master.sweep.space), list(master.hydra.overrides.task), loader)
        default = SEGMENTER_OBJECTIVE if command == "train-segmenter" else SCORER_OBJECTIVE
        check_objective(objective := master.sweep.objective or default)
        for name in ("trials", "workers"):
            if (count := master.sweep[name]) is not None and not (isinstance(count, int) and count > 0):
                raise MavidhError(f"sweep.{name} must be a whole number above 0, not {count}.")
        if master.sweep.trials is None and space.size == float("inf"):
            raise MavidhError(
                "An interval cannot be tried whole: say how many points, as in sweep.trials=30."
            )
        return cls(command, master, loader, space, fixed, objective)

    @property
    def size(self) -> int:
        return int(min(self.master.sweep.trials or self.space.size, self.space.size))

    @property
    def of_segmenters(self) -> bool:
        return self.objective == SEGMENTER_OBJECTIVE

    def overrides(self, point: Point) -> list[str]:
        return [*self.fixed, *self.space.overrides(point)]

    def compose(self, point: Point) -> DictConfig:
        cfg = self.loader.load_sweep_config(self.master, self.overrides(point))
        with open_dict(cfg):
            note_choices(cfg, cfg.pop("hydra"))
        check_settings(cfg)
        return cfg

    def examine(self, warm: Warm) -> tuple[DictConfig, str]:
        """One trial's config, and a key that changes with any option's file, the data, weights or code."""
        configs, keys, errors = [], list[Any](), []
        for point in {tuple(self.overrides(each)): each for each in self.space.samples()}.values():
            try:
                keys.append(self._key(cfg := self.compose(point), warm))
                configs.append(cfg)
            except MissingConfigException:
                raise
            except (MavidhError, HydraException, OmegaConfBaseException) as error:  # its trial will say so
                errors.append(error)
        if not configs:
            raise errors[0]
        sweep = [self.master.sweep[name] for name in ("seed", "prune_after")]
        return configs[0], digest(keys, repr(self.space), sorted(self.fixed), self.objective, sweep)

    def command_line(self, command: str, overrides: list[str]) -> str:
        sources = self.master.hydra.runtime.config_sources
        folders = [f"--config-dir={each.path}" for each in sources if each.provider == "command-line"]
        return shlex.join(["mavidh", command, *overrides, *folders])

    def winning_command(self, point: Point) -> str:
        overrides = [each for each in self.overrides(point) if not each.lstrip("+").startswith("register=")]
        return self.command_line("train-segmenter" if self.command == "train-segmenter" else "run", overrides)

    def _key(self, cfg: DictConfig, warm: Warm) -> str:
        data, _ = warm.data(cfg, loggable(cfg))
        if self.of_segmenters:
            return digest(segmenter_key(cfg, data), cfg.segmenter_folds)
        return recipe_key(cfg, data, warm.extractor(cfg))
