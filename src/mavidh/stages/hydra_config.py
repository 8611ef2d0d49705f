"""Read Hydra's config into typed settings, which are all that the stages see."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from hydra import compose, initialize_config_dir
from omegaconf import DictConfig, OmegaConf

from mavidh.errors import MavidhError
from mavidh.registry.model_names import choose_model
from mavidh.registry.references import model_uri
from mavidh.stages.settings import SECTIONS_OF, Settings
from mavidh.stages.site_table import TABLE_LOADER
from mavidh.stages.taken import task_of
from mavidh.stages.target import MISSING
from mavidh.tasks.scale import Scale
from mavidh.tracking.migrations import migrate_config


def pin(model: str) -> str:
    """An alias may move, so a run records the version that it named."""
    return model_uri(model, choose_model)


def read_settings(
    cfg: DictConfig,
    *,
    choices: Mapping[str, str | None] | None = None,
    overrides: Sequence[str] = (),
    pin: Callable[[str], str] = pin,
) -> Settings:
    """What is logged stands alone: it names versions and not aliases, and holds any scale's file.

    `choices` are the options that Hydra took for each group, so that runs show `scorer=tree`. An override of
    a section that the run has no use for is refused.
    """
    OmegaConf.resolve(cfg)  # what refers to a missing value is missing too, which may not matter
    resolved: Any = OmegaConf.to_container(cfg)
    config = migrate_config(
        {name: value for name, value in resolved.items() if name not in ("sweep", "hydra")}
    )
    _pin_parts(config, pin)
    _read_scales(config)
    _expand_tables(config.get("data"))
    unused = _unused_sections(config)
    replaced = "a network is fine-tuned in its place, unless network=none"
    idle = (
        dict.fromkeys(
            ("extractor", "student", "findings") if config.get("network") and "network" not in unused else (),
            replaced,
        )
        | unused
    )
    for override in overrides:
        if (section := override.lstrip("+~").split("=")[0].split(".")[0]) in idle:
            raise MavidhError(f"{override} would have no effect: {idle[section]}.")
    if _section(config, "take").get("severity"):
        scale = task_of(config["take"]["severity"]).scale
        config["task"] = {"scale": scale and asdict(scale)}
    config = {name: value for name, value in config.items() if name not in unused.keys() - {"task"}}
    if choices is not None:
        config["chosen"] = {group: option for group, option in choices.items() if option and group in config}
        config["chosen"] |= {"experiment": choices["experiment"]} if choices.get("experiment") else {}
        if scale := _section(config, "task").get("scale"):
            config["chosen"]["task"] = Scale.read(scale).name
    return Settings.parse(config)


def compose_params(conf: Path, params: Path) -> None:
    """Write DVC's params.yaml from conf/pipeline.yaml."""
    with initialize_config_dir(str(conf), version_base="1.3"):
        cfg = compose("pipeline")
    OmegaConf.resolve(cfg)
    OmegaConf.save(cfg, params)


def read_params(params: Path) -> Settings:
    return read_settings(DictConfig(OmegaConf.load(params)))


def _section(config: Mapping[str, Any], name: str) -> dict[str, Any]:
    """Empty if it is not a section, which `Settings` will complain of."""
    return section if isinstance(section := config.get(name), dict) else {}


def _pin_parts(config: dict[str, Any], pin: Callable[[str], str]) -> None:
    take = _section(config, "take")
    named = {str(model) for model in (config.get("start_from"), *take.values()) if model is not None}
    pinned = {model: pin(model) for model in named}
    take |= {part: pinned[str(model)] for part, model in take.items() if model is not None}
    if config.get("start_from") is not None:
        config["start_from"] = pinned[str(config["start_from"])]


def _read_scales(config: dict[str, Any]) -> None:
    def whole(scale: Any) -> Any:
        return asdict(Scale.read(scale)) if isinstance(scale, str) and Path(scale).suffix else scale

    if task := _section(config, "task"):
        task["scale"] = whole(task.get("scale"))
    if isinstance(scales := config.get("scales"), list):
        config["scales"] = [whole(scale) for scale in scales]


def _expand_tables(data: Any) -> None:
    """A further cohort may be given as just its table."""
    if not isinstance(data, dict):
        return
    if data.get("csv") not in (None, MISSING) and _section(data, "training").get("csv") != data["csv"]:
        raise MavidhError("Give data.csv or data.training.csv, not both.")
    for role in ("also_train", "also_report"):
        for name, cohort in _section(data, role).items():
            if isinstance(cohort, str):
                columns = data.get("columns") or {}
                data[role][name] = {"_target_": TABLE_LOADER, "csv": cohort, "name": name, "columns": columns}


def _unused_sections(config: Mapping[str, Any]) -> dict[str, str]:
    """The sections that the run has no use for, each with the reason."""
    unused = {}
    if _section(config, "task").get("scale"):
        unused["scorer"] = "a rating task has no classifier, and `findings` sets how its ratings are learnt"
    for part, sections in SECTIONS_OF.items():
        if model := _section(config, "take").get(part):
            reason = f"that part is taken from {model}, and take.{part}=null would train it"
            unused |= dict.fromkeys((*sections, "task") if part == "severity" else sections, reason)
    # A network learns its map of opacity from the mask set, also where the segmenter is taken.
    if config.get("network") and "network" not in unused and MISSING not in str(config.get("masks")):
        unused = {name: reason for name, reason in unused.items() if name not in ("masks", "split")}
    return unused
