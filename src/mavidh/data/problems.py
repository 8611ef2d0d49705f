"""What can be wrong with a cohort or a mask set, kept as values so that all of it is reported at once."""

from collections.abc import Sequence
from dataclasses import dataclass

from mavidh.errors import MavidhError


@dataclass(frozen=True)
class Problem:
    """`source` is a cohort, mask set or table; `row` is the line in its table, when there is one."""

    source: str
    cause: str
    row: int | None = None
    name: str = ""

    def __str__(self) -> str:
        row = "" if self.row is None else f", row {self.row}"
        name = f" ({self.name})" if self.name else ""
        return f"{self.source}{row}{name}: {self.cause}"


class DataError(MavidhError):
    """One error that lists every problem."""

    def __init__(self, problems: Sequence[Problem]) -> None:
        super().__init__(problems)
        self.problems = list(problems)

    def __str__(self) -> str:
        count = "1 problem" if len(self.problems) == 1 else f"{len(self.problems)} problems"
        return "\n".join([f"The data has {count}:", *(f"  {problem}" for problem in self.problems)])
