"""What a bundle says of itself: its task, its outputs, its parts and its lineage."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, Self

from mavidh.imaging.preprocess import Preprocessing
from mavidh.tasks.calibration import Calibration
from mavidh.tasks.margin import Margin, interval_columns
from mavidh.tasks.scale import Scale
from mavidh.tasks.task import Task

#: What a model is made of, in the order in which a film meets them.
PARTS = ("screen", "segmenter", "features", "severity")
#: The column of the share of each lung that is opaque.
INVOLVEMENT = {"right": "involved_right", "left": "involved_left"}


@dataclass(frozen=True)
class FeatureLayout:
    """Of the row of features that an extractor gives for a film."""

    width: int
    names: list[str]  # empty where they mean nothing one by one
    by_zone: bool  # whether they are six equal blocks, in the order of `ZONES`
    fine_tuned: bool = False  # whether they have learnt from ratings
    opacity_map: bool = False  # whether the graph's first output is a map of opacity


@dataclass(frozen=True)
class Part:
    """Where one of `PARTS` came from, and how it did there."""

    taken_from: str = ""  # a version or a bundle; empty if the bundle's own run trained it
    metrics: dict[str, float] = field(default_factory=dict)  # as logged, such as `segmenter/test_dice`
    int8: bool = False


@dataclass(frozen=True)
class Output:
    """A number that the model gives for each film, beside its score."""

    name: str
    # A finding is a feature, on no scale.
    kind: Literal["finding", "rating", "contribution", "involvement", "interval"]
    source: str  # its key among an answer's numbers of that kind
    scale: Scale | None = None


@dataclass(frozen=True)
class Manifest:
    """Released bundles must keep opening: a new field, here or in `Preprocessing`, needs a default."""

    preprocessing: Preprocessing
    findings: list[str]  # what the head makes of the features; empty where they have no meaning of their own
    threshold: float | None  # scores from here up are positive; a rating task has none until it is calibrated
    lineage: dict[str, Any]
    int8: bool = False  # whether a network is quantised
    task: Task = field(default_factory=Task)
    scales: list[Scale] = field(default_factory=list)  # of the findings that are ratings
    head_columns: list[str] = field(default_factory=list)  # what `findings.npz` gives; if empty, the findings
    calibration: Calibration | None = None
    margins: dict[str, Margin] = field(default_factory=dict)  # by scale, where unseen patients were rated
    layout: FeatureLayout | None = None  # format 1 did not record it
    parts: dict[str, Part] = field(default_factory=dict)
    files: dict[str, str] = field(default_factory=dict)
    intended_use: str = "Research on frontal chest radiographs. Not a medical device, and not for diagnosis."
    checksum: str = ""  # of the rest as it is stored; empty until the bundle is sealed

    @classmethod
    def parse(cls, fields: Mapping[str, Any]) -> Self:
        """The inverse of `dataclasses.asdict`."""
        scale, calibration, layout = fields["task"]["scale"], fields["calibration"], fields["layout"]
        nested = {
            "preprocessing": Preprocessing(**fields["preprocessing"]),
            "task": Task(scale and Scale(**scale)),
            "scales": [Scale(**scale) for scale in fields["scales"]],
            "calibration": calibration and Calibration(**calibration),
            "margins": {name: Margin(**margin) for name, margin in fields.get("margins", {}).items()},
            "layout": layout and FeatureLayout(**layout),
            "parts": {name: Part(**part) for name, part in fields["parts"].items()},
        }
        return cls(**{**fields, **nested})

    @property
    def outputs(self) -> list[Output]:
        """The one declaration that tables of scores, the model's signature and pictures derive from."""
        return list(self._outputs())

    def _outputs(self) -> Iterator[Output]:
        scale_of = {column: scale for scale in self.scales for column in scale.ranges}
        for name in self.findings:
            yield Output(name, "rating" if name in scale_of else "finding", name, scale_of.get(name))
        if self.task.kind == "binary":
            yield from (Output(f"{name}_contribution", "contribution", name) for name in self.findings)
        for scale in self.scales:
            if scale.name not in self.findings:  # the sum of its regions
                yield Output(scale.name, "rating", scale.name, scale)
        for name in self.head_columns:
            if name not in self.findings:
                yield Output(name, "rating", name, scale_of[name])
        if self.layout and self.layout.opacity_map:
            yield from (Output(name, "involvement", side) for side, name in INVOLVEMENT.items())
        for scale in self.scales:
            if scale.name in self.margins:
                yield from (Output(name, "interval", name, scale) for name in interval_columns(scale.name))
