"""What a model predicts."""

from dataclasses import dataclass
from typing import Literal

from mavidh.tasks.scale import Scale

Kind = Literal["binary", "ordinal", "continuous"]


@dataclass(frozen=True)
class Task:
    """A rating on a `scale`; with none, an outcome that is yes or no, as in the paper's ICU score."""

    scale: Scale | None = None

    @property
    def kind(self) -> Kind:
        if self.scale is None:
            return "binary"
        return "ordinal" if self.scale.classes else "continuous"

    @property
    def target(self) -> str:
        """The column of a cohort that holds the right answers."""
        return self.scale.name if self.scale else "label"

    def decide(self, score: float, threshold: float | None) -> str:
        """By the threshold if there is one. Otherwise the nearest class, or nothing."""
        if threshold is not None:
            return "positive" if score >= threshold else "negative"
        return self.scale.class_of(score * self.scale.high) if self.scale and self.scale.classes else ""
