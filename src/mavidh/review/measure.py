"""What a timeline follows, and each film's value of it: from an answer, or from a table of scores."""

from dataclasses import dataclass, replace
from math import isnan
from typing import Self

from mavidh.data.table.cells import Cells
from mavidh.errors import MavidhError
from mavidh.inference.answer import Answer
from mavidh.inference.manifest import Manifest
from mavidh.tasks.margin import Margin, interval_columns
from mavidh.tasks.scale import Scale

SCORE = Scale("severity_score", title="score", high=1)


@dataclass(frozen=True)
class Reading:
    """`value` is None for a refused film, and `note` is then the reason."""

    value: float | None
    interval: tuple[float, float] | None = None
    flagged: bool = False
    note: str = ""


@dataclass(frozen=True)
class Measure:
    """A scale's total, or the score. Without a `margin` no step is called, and `no_calls` says why."""

    name: str
    scale: Scale
    margin: Margin | None = None
    no_calls: str = ""
    is_task: bool = False

    @classmethod
    def choose(cls, manifest: Manifest, name: str | None = None) -> Self:
        """By default a scale with intervals: the task's own, or else the one that tells the finest change."""
        scales = {scale.name: scale for scale in manifest.scales}
        own = manifest.task.target

        def fitness(name: str) -> tuple[bool, bool, float]:
            margin, (low, high) = manifest.margins.get(name), scales[name].total_range
            return bool(margin), name == own, -margin.least_change / (high - low) if margin else 0

        name = name or max(scales, key=fitness, default="score")
        if name == "score":
            why = "only ratings have intervals" if scales else "this model gives no ratings, only a score"
            return cls(name, SCORE, no_calls=why)
        if name not in scales:
            raise MavidhError(f"This model has no scale {name}. It gives: {', '.join([*scales, 'score'])}.")
        margin = manifest.margins.get(name)
        why = f"this model has no interval for {name}, which `mavidh calibrate` fits from rated films"
        return cls(name, scales[name], margin, "" if margin else why, name == own)

    def in_table(self) -> Self:
        """A table names an ordered class, and the number behind it is lost unless it is the score."""
        if self.scale.classes and self.margin and not self.is_task:
            why = f"a table of scores has only the nearest class of {self.name}; give the table of films"
            return replace(self, margin=None, no_calls=why)
        return self

    def of_answer(self, answer: Answer) -> Reading:
        if answer.status == "refused":
            return Reading(None, note=answer.reason)
        value = answer.score if self.scale is SCORE else answer.ratings[self.name]
        return Reading(value, answer.interval(self.name), answer.flagged, answer.note)

    def of_table(self, cells: Cells) -> dict[int, Reading]:
        """By row. What cannot be read is among the cells' problems."""
        if not cells.has(self.name):
            cells.complain(None, f"there is no column {self.name}")
            return {}
        values = self._numbers(cells, self.name)
        if self.scale.classes and self.is_task:
            values = (cells.numbers("score") * self.scale.high).to_dict()
        lows, highs = (self._numbers(cells, column) for column in interval_columns(self.name))
        # The ends were rounded to classes, so the band takes in all that they may have been.
        slack, (least, most) = 0.5 * bool(self.scale.classes), self.scale.total_range
        flagged, readings = cells.answers("flagged").eq(1), {}
        for row, status in cells.text("status").items():
            if status.casefold() == "refused":
                readings[row] = Reading(None, note=cells.text("reason")[row])
            elif not least - 1e-6 <= values[row] <= most + 1e-6:
                cells.complain_of(row, self.name, f"but a scored film has {least:g} to {most:g}")
            else:
                ends = max(lows[row] - slack, least), min(highs[row] + slack, most)
                interval = None if isnan(lows[row] + highs[row]) else ends
                readings[row] = Reading(values[row], interval, bool(flagged[row]), cells.text("note")[row])
        return readings

    def _numbers(self, cells: Cells, column: str) -> dict[int, float]:
        if not self.scale.classes:
            return cells.numbers(column).to_dict()
        places = {name.casefold(): place for place, name in enumerate(self.scale.classes)}
        return cells.text(column).str.casefold().map(places).astype(float).to_dict()
