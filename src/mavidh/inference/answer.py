"""What a model says of one film."""

from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, Literal

from mavidh.inference.lungs import Lungs
from mavidh.inference.manifest import Manifest
from mavidh.inference.opacity import OpacityMap
from mavidh.tasks.margin import interval_columns


@dataclass(frozen=True)
class Answer:
    """`score` runs from 0 to 1: a binary task's probability, or a rating task's share of its scale.

    `decision` is "positive" or "negative" by the model's threshold. With none, it is an ordinal task's class,
    and otherwise empty.
    """

    status: Literal["ok", "refused"]
    score: float | None = None
    reason: str = ""
    note: str = ""  # what was put right before scoring, and why the film is flagged
    mask_quality: float | None = None
    findings: dict[str, float] = field(default_factory=dict)  # what the score is made from
    contributions: dict[str, float] = field(default_factory=dict)  # of each finding, to the score's log-odds
    ratings: dict[str, float] = field(default_factory=dict)  # each scale's regions and its total
    decision: str = ""
    involvement: dict[str, float] = field(default_factory=dict)  # the opaque share of the right and left lung
    intervals: dict[str, float] = field(default_factory=dict)  # each total's, as `extent_low`, `extent_high`
    flagged: bool = False  # whether a person should look at the film before the answer is used
    opacity: OpacityMap | None = field(default=None, repr=False, compare=False)
    lungs: Lungs | None = field(default=None, repr=False, compare=False)
    file: Path | None = field(default=None, compare=False)  # if a path was scored
    model: str = field(default="", compare=False)  # the `label` of the pipeline that answered
    manifest: Manifest | None = field(default=None, repr=False, compare=False)

    def interval(self, scale: str) -> tuple[float, float] | None:
        """The 90% interval of that scale's total, if the model gives one."""
        low, high = interval_columns(scale)
        return (self.intervals[low], self.intervals[high]) if low in self.intervals else None

    def record(self) -> dict[str, Any]:
        """The fields that are plain values, as a server sends them."""
        return {name: getattr(self, name) for name in RECORD}


#: The fields of `Answer.record`, with their types.
RECORD = {declared.name: declared.type for declared in fields(Answer) if declared.compare}
