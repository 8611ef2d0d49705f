"""Objects and plain values from the Hydra config."""

import re
from collections.abc import Iterator
from typing import Any

from hydra.conf import HydraConf
from hydra.errors import InstantiationException
from hydra.utils import instantiate
from omegaconf import DictConfig, OmegaConf, open_dict

from mavidh.blame import note_target
from mavidh.errors import MavidhError
from mavidh.imaging.preprocess import Preprocessing

_SECTIONS = (
    *("data", "data.training", "data.validation", "masks", "masks.source", "split", "cv", "trainer"),
    *("segmenter", "segmenter.module", "screen", "screen.network", "screen.limits", "preprocess"),
    *("extractor", "findings", "labels", "scorer", "evaluation", "sweep"),
)
_OPTIONAL_SECTIONS = ("data.generate", "student", "student.network", "student.distillation", "analysis")
# What the stages read, or hand to mavidh's own classes. Other classes judge their own arguments.
_NEVER_NULL = re.compile(
    r"name|seed|cache_dir|loader_workers|data\.folder|(split|cv|screen)\..*|.*\._target_"
    r"|trainer\.(accelerator|devices)|segmenter\.(size|batch_size|epochs|patience)"
    r"|segmenter\.module\.(network|augment|learning_rate|weight_decay|first_size)"
    r"|segmenter\.module\.augment\.(?!mirror|abdomen)\w+|extractor\.size"
    r"|student\.(m.._films|distillation\..*)|evaluation\.(resamples|controls|comparators|cases|timelines)"
    r"|sweep\.(space|seed|standard_errors)"
)


def check_settings(cfg: DictConfig) -> None:
    """Refuse a section or a value that the stages need and that was emptied or removed."""
    settings = dict(_walk(OmegaConf.to_container(cfg)))
    for key in (*_SECTIONS, *filter(settings.__contains__, _OPTIONAL_SECTIONS)):
        if key not in settings:
            raise MavidhError(f"{key} cannot be left out: every run needs it.")
        if not isinstance(settings[key], dict) and not isinstance(OmegaConf.select(cfg, key), DictConfig):
            value = "null" if settings[key] is None else settings[key]
            raise MavidhError(f"{key} cannot be {value}: it holds settings, which `--cfg job` shows.")
    for key, value in settings.items():
        if value is None and _NEVER_NULL.fullmatch(key):
            raise MavidhError(f"{key} cannot be null: give it a value.")


def _walk(settings: Any, prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in settings.items():
        yield f"{prefix}{name}", value
        if isinstance(value, dict):
            yield from _walk(value, f"{prefix}{name}.")


def build(node: DictConfig, **arguments: Any) -> Any:
    """Call the node's `_target_`. What it raises is the user's to mend, so Hydra's wrapping comes off."""
    for key, value in _walk(plain(node)):  # `plain` names a missing value before anything is imported
        if key.endswith("_target_"):
            note_target(str(value))
    try:
        return instantiate(node, _convert_="all", **arguments)
    except InstantiationException as error:
        cause = error.__cause__ or error
        raise MavidhError(cause if isinstance(cause, MavidhError) else f"{node._target_}: {cause}") from error


def plain(node: DictConfig) -> Any:
    return OmegaConf.to_container(node, resolve=True, throw_on_missing=True)


def loggable(cfg: DictConfig) -> Any:
    """The resolved config. Values that this recipe does not use may be missing."""
    return without(OmegaConf.to_container(cfg, resolve=True), "sweep")


def without(settings: Any, *left_out: str) -> dict[str, Any]:
    return {name: value for name, value in settings.items() if name not in left_out}


def note_choices(cfg: DictConfig, hydra: HydraConf) -> None:
    """Keep each group's option in the config, as `chosen`, so that runs show `scorer=tree`."""
    choices = hydra.runtime.choices.items()
    with open_dict(cfg):
        cfg.chosen = {
            group: option for group, option in choices if option and group.isidentifier() and group != "sweep"
        }


def preprocessing(cfg: DictConfig) -> Preprocessing:
    return build(DictConfig({"_target_": "mavidh.imaging.preprocess.Preprocessing", **plain(cfg.preprocess)}))
