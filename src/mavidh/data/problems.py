"""What can be wrong with a cohort or a mask set, kept as values so that all of it is reported at once."""

from collections.abc import Sequence
from dataclasses import dataclass

from mavidh.errors import MavidhError

_SKIPPING = "set data.skip_unusable=true"


@dataclass(frozen=True)
class Problem:
    """`source` is a cohort, mask set or table; `row` is the line in its table, when there is one.

    A `skippable` problem would only leave a film out, if the user asked for that.
    """

    source: str
    cause: str
    row: int | None = None
    name: str = ""
    file: str = ""
    skippable: bool = False

    def __str__(self) -> str:
        row = "" if self.row is None else f", row {self.row}"
        name = f" ({self.name})" if self.name else ""
        return f"{self.source}{row}{name}: {self.cause}"


class DataError(MavidhError):
    """One error that lists every problem."""

    def __init__(self, problems: Sequence[Problem], skipping: str = _SKIPPING) -> None:
        """`skipping` says how the user would ask for films to be left out."""
        super().__init__(problems)
        self.problems, self._skipping = list(problems), skipping

    def __str__(self) -> str:
        count = "1 problem" if len(self.problems) == 1 else f"{len(self.problems)} problems"
        lines = [f"The data has {count}:", *(f"  {problem}" for problem in self.problems)]
        return "\n".join(lines) + skipping_hint(self.problems, self._skipping)


def skipping_hint(problems: Sequence[Problem], skipping: str = _SKIPPING) -> str:
    """A line to end an error with, if any of its problems can be skipped."""
    hint = f"\nTo leave unusable and repeated films out instead, {skipping}."
    return hint if any(problem.skippable for problem in problems) else ""
