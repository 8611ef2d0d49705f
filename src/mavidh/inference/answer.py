"""What a model says of one film."""

import io
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, Literal

from PIL import Image

from mavidh.errors import MavidhError
from mavidh.inference.lungs import Lungs
from mavidh.inference.manifest import Manifest, Output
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

    def value(self, output: Output) -> float:
        """One of the numbers that its manifest declares."""
        by_kind = {
            "finding": self.findings,
            "rating": self.ratings,
            "contribution": self.contributions,
            "involvement": self.involvement,
            "interval": self.intervals,
        }
        return by_kind[output.kind][output.source]

    def draw(self) -> Image.Image:
        """The picture that `mavidh score --explain` writes."""
        from mavidh.inference.explanation import draw_explanation

        if not (self.lungs and self.manifest):
            raise MavidhError(f"This answer has no film to draw: {self.reason or 'it was left out'}")
        return Image.fromarray(draw_explanation(self, self.lungs, self.manifest)[..., ::-1])

    def _repr_png_(self) -> bytes | None:
        """For notebooks. On None they show the text, which gives a refusal's reason."""
        if not (self.lungs and self.manifest):
            return None
        self.draw().save(content := io.BytesIO(), "png")
        return content.getvalue()

    def record(self) -> dict[str, Any]:
        """The fields that are plain values, as a server sends them."""
        return {name: getattr(self, name) for name in RECORD}


#: The fields of `Answer.record`, with their types.
RECORD = {declared.name: declared.type for declared in fields(Answer) if declared.compare}
