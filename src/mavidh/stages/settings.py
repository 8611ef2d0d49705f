"""Objects and plain values from the Hydra config."""

from typing import Any

from hydra.conf import HydraConf
from hydra.errors import InstantiationException
from hydra.utils import instantiate
from omegaconf import DictConfig, OmegaConf, open_dict

from mavidh.errors import MavidhError
from mavidh.imaging.preprocess import Preprocessing


def build(node: DictConfig, **arguments: Any) -> Any:
    """Call the node's `_target_`. What it raises is the user's to mend, so Hydra's wrapping comes off."""
    plain(node)  # names a missing value before anything is imported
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
