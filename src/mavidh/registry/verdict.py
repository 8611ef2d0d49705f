"""What the gate found: a row for every check."""

from dataclasses import dataclass
from typing import Self

from mavidh.evaluation.metrics.intervals import Interval
from mavidh.text_table import align


@dataclass(frozen=True)
class Figure:
    """A number for a check to judge. NaN is unknown, and `detail` then says how to get it."""

    value: float
    detail: str = ""

    @classmethod
    def of(cls, interval: Interval) -> Self:
        if not interval.defined:
            return cls(interval.value, "these films cannot give it")
        return cls(interval.value, f"({interval.low:.3f} to {interval.high:.3f})")

    @classmethod
    def ends(cls, name: str, interval: Interval) -> dict[str, Self]:
        """The value and the two ends of its interval, under the names that their metrics have."""
        figure = cls.of(interval)
        detail = "" if interval.defined else figure.detail
        return {
            name: figure,
            f"{name}_low": cls(interval.low, detail),
            f"{name}_high": cls(interval.high, detail),
        }


@dataclass(frozen=True)
class Check:
    name: str
    found: str
    needed: str = ""
    passed: bool | None = None  # None where it is reported, and decides nothing

    @classmethod
    def fact(cls, name: str, found: str, holds: bool, *, decides: bool = True) -> Self:
        return cls(name, found, "yes", bool(holds)) if decides else cls(name, found)


@dataclass(frozen=True)
class Verdict:
    checks: list[Check]

    @property
    def failures(self) -> list[str]:
        return [check.name for check in self.checks if check.passed is False]

    def __str__(self) -> str:
        marks = {True: "pass", False: "FAIL", None: "note"}
        rows = [[marks[check.passed], check.name, check.needed, check.found] for check in self.checks]
        return align([["", "check", "needed", "found"], *rows])
