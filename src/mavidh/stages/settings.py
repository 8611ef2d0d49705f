"""A run's settings, typed. The files in `conf/` explain each, and `hydra_config.py` reads them."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    NonNegativeInt,
    PositiveInt,
    ValidationError,
)
from pydantic_core import ErrorDetails

from mavidh.errors import MavidhError
from mavidh.imaging.preprocess import Preprocessing
from mavidh.inference.screen import Limits
from mavidh.project import project_root
from mavidh.stages.cohort_names import check_cohort_name
from mavidh.stages.network_settings import NetworkSettings
from mavidh.stages.target import Target
from mavidh.tasks.scale import Scale
from mavidh.tasks.task import Task

CONTROLS = ("blacked_out", "silhouette")
#: The sections that make each part. A run that takes the part from a version has none of them.
SECTIONS_OF = {
    "segmenter": ("segmenter", "masks", "split", "segmenter_folds"),
    "screen": ("screen",),
    "features": ("extractor", "preprocess", "student", "network"),
    "severity": ("findings", "scorer"),
}
_OPTIONAL = ("segmenter_folds", "student", "network")
_FIXED_FOR_THE_TRAINER = {
    *("max_epochs", "callbacks", "plugins", "logger", "use_distributed_sampler"),
    *("enable_progress_bar", "enable_model_summary", "num_sanity_val_steps"),
}


def _known_controls(views: list[str]) -> list[str]:
    if not set(views) <= set(CONTROLS):
        raise ValueError(f"must be a list, of any of: [{','.join(CONTROLS)}]")
    return list(dict.fromkeys(views))


def _none_if_empty(section: Any) -> Any:
    return None if section == {} else section


# Pydantic's own check of a dataclass would not take a scale's shorthands.
ScaleSetting = Annotated[Scale, BeforeValidator(Scale.read)]


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True)


class TaskSettings(Section):
    scale: ScaleSetting | None = None


class Take(Section):
    """The model that each part is taken from, as `model_uri` gives it. None trains the part."""

    segmenter: str | None = None
    screen: str | None = None
    features: str | None = None
    severity: str | None = None


class DataSettings(Section):
    model_config = ConfigDict(extra="allow")  # such as what the loaders' arguments interpolate

    training: Target
    validation: Target
    validation_share: float = Field(default=0.25, gt=0, lt=1)
    also_train: dict[str, Target] = {}
    also_report: dict[Annotated[str, AfterValidator(check_cohort_name)], Target] = {}
    skip_unusable: bool = False
    generate: Target | None = None
    folder: str = ""  # that `generate` fills

    @property
    def is_one_table(self) -> bool:
        """Whether the validation cohort is held out of the training table."""
        return self.validation.root.get("csv", "") is None


class MaskSettings(Section):
    model_config = ConfigDict(extra="allow")

    source: Target


class Split(Section):
    seed: int
    validation: float
    test: float


class CrossValidation(Section):
    seed: int
    folds: int
    repeats: int


class SegmenterSettings(Section):
    size: PositiveInt
    batch_size: PositiveInt
    epochs: PositiveInt
    films_per_epoch: PositiveInt | None = None
    patience: NonNegativeInt
    module: Target


class TrainerSettings(Section):
    model_config = ConfigDict(extra="allow", coerce_numbers_to_str=False)  # the Trainer's other arguments

    accelerator: str
    devices: int | str | list[int]
    precision: str | int | None = None

    @property
    def first_device(self) -> int | list[int]:
        """`devices`, for work that runs on one."""
        return self.devices[:1] if isinstance(self.devices, list) else 1


class ScreenNetwork(Section):
    size: PositiveInt
    channels: list[PositiveInt]
    steps: PositiveInt
    max_films: PositiveInt


class ScreenSettings(Section):
    network: ScreenNetwork
    limits: Limits


class StudentSettings(Section):
    network: Target
    distillation: Target
    min_films: NonNegativeInt
    max_films: PositiveInt


class EvaluationSettings(Section):
    resamples: int = Field(ge=100)
    controls: Annotated[list[str], AfterValidator(_known_controls)]
    comparators: dict[str, str]
    densenet_weights: str | None
    cases: NonNegativeInt
    timelines: NonNegativeInt
    steadiness: NonNegativeInt | None = None  # runs of the first release have no such setting


class PaperAnalysis(Section):
    tree: Target
    score: Target
    model: str | None


class Settings(Section):
    """A section that is None is not needed: its part is taken, or the task has no use for it."""

    name: str
    run_name: str | None
    registers: bool = Field(alias="register")  # the plain name is one of pydantic's own
    seed: int
    int8: bool
    data_dir: str | None
    cache_dir: str
    loader_workers: NonNegativeInt
    task_settings: TaskSettings = Field(default=TaskSettings(), alias="task")
    scales: list[ScaleSetting] = []
    take: Take = Take()
    labels: Target
    data: DataSettings
    cv: CrossValidation
    trainer: TrainerSettings
    evaluation: EvaluationSettings
    masks: MaskSettings | None = None
    split: Split | None = None
    segmenter: SegmenterSettings | None = None
    segmenter_folds: int | None = None
    screen: ScreenSettings | None = None
    preprocess: Preprocessing | None = None
    network: Annotated[NetworkSettings | None, BeforeValidator(_none_if_empty)] = None
    extractor: Target | None = None
    student: Annotated[StudentSettings | None, BeforeValidator(_none_if_empty)] = None
    findings: Target | None = None
    scorer: Target | None = None
    analysis: PaperAnalysis | None = None
    config: dict[str, Any] = Field(repr=False)  # all of it as it was given, for the run to log

    @classmethod
    def parse(cls, config: Mapping[str, Any]) -> Self:
        """From a resolved config, such as a run has logged. Top-level keys of the user's own are kept."""
        known = {declared.alias or name for name, declared in cls.model_fields.items()}
        given = {name: value for name, value in config.items() if name in known}
        try:
            settings = cls.model_validate(given | {"config": config})
        except ValidationError as error:
            raise MavidhError(explain(error.errors()[0])) from error
        if fixed := sorted(_FIXED_FOR_THE_TRAINER.intersection(settings.trainer.model_extra or {})):
            advice = ": use segmenter.epochs or network.epochs" if fixed[0] == "max_epochs" else ""
            raise MavidhError(f"trainer.{fixed[0]} is set by mavidh{advice}.")
        for section in settings._needed_sections():
            if getattr(settings, section) is None:
                problem = "be null" if section in config else "be left out"
                raise MavidhError(f"{section} cannot {problem}: this run needs it.")
        return settings

    @property
    def task(self) -> Task:
        return Task(self.task_settings.scale)

    @property
    def own_scales(self) -> list[Scale]:
        """Those that the settings name, which a table's ratings must fit."""
        return [*self.scales, *filter(None, [self.task.scale])]

    @property
    def cache(self) -> Path:
        return project_root() / Path(self.cache_dir).expanduser()

    def without(self, *sections: str) -> dict[str, Any]:
        """The rest of `config`, as a key for what does not depend on `sections`."""
        return {name: value for name, value in self.config.items() if name not in sections}

    def _needed_sections(self) -> list[str]:
        trained = [part for part, model in self.take if model is None]
        unneeded = (*_OPTIONAL, "scorer") if self.task.scale else _OPTIONAL
        return [section for part in trained for section in SECTIONS_OF[part] if section not in unneeded]


def explain(error: ErrorDetails, section: str = "") -> str:
    """One of pydantic's errors as a sentence about the setting's dotted key."""
    kind, value = error["type"], error["input"]
    steps = [section, *error["loc"], error.get("ctx", {}).get("key", "")]
    key = ".".join(step for step in steps if isinstance(step, str) and step and "[" not in step)
    if kind == "not_given":
        key = "data_dir" if key.endswith(".data_dir") else key
        one_table = " for two tables, or data.csv=... for one" if key == "data.training.csv" else ""
        return f"A setting is missing: give {key}=...{one_table}, or try experiment=demo."
    if kind == "missing":
        return f"{key} cannot be left out: every run needs it."
    if kind == "null" or value is None:
        return f"{key} cannot be null: give it a value."
    if kind in ("extra_forbidden", "unexpected_keyword_argument"):
        return f"{key} is not a setting: `--cfg job` shows them all."
    if kind in ("model_type", "dict_type", "dataclass_type"):
        return f"{key} cannot be {value}: it holds named settings, as in +{key}.NAME=VALUE."
    rule = error["msg"].removeprefix("Value error, ").replace("Input should", "must")
    return f"{key} {rule}, not {value}."
