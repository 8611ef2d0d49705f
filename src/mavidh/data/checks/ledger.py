"""The record of one examination: each fault becomes a problem, or a film that is left out."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

import pandas as pd

from mavidh.data.checks.faults import Fault
from mavidh.data.problems import Problem

_TEXT = ("set", "file", "name", "patient", "evidence", "match")
_DROPPED = ["set", "file", "name", "row", "patient", "evidence", "match", "similarity"]
_LEAST_USABLE = 0.1  # of a set's films; with fewer, the folder is wrong or the download has hardly begun


@dataclass(frozen=True)
class FilmSet:
    """A cohort or a mask set. `role` names it among the dropped films, and `name` in problems."""

    role: str
    name: str
    builtin: bool
    skips: bool  # whether its unusable and repeated films are left out, rather than problems


class Ledger:
    """`leaks` says whether an overlap with a report cohort is among the `problems`."""

    def __init__(self) -> None:
        self.problems: list[Problem] = []
        self.leaks = False
        self._dropped: list[pd.DataFrame] = []

    def drop(self, film_set: FilmSet, films: pd.DataFrame) -> None:
        """`films` has the `evidence` against every film."""
        self._dropped.append(films.assign(set=film_set.role).filter(_DROPPED))

    def pass_over(self, film_set: FilmSet, problems: Iterable[Problem]) -> None:
        """Record rows and files that never became films."""
        rows = [(problem.file, problem.name, problem.row, problem.cause) for problem in problems]
        self.drop(film_set, pd.DataFrame(rows, columns=["file", "name", "row", "evidence"]))

    def place(
        self,
        film_set: FilmSet,
        problems: Iterable[Problem],
        keys: pd.Series,
        key: Callable[[Problem], object],
    ) -> list[Fault]:
        """A loader's problems, as faults of the films that they are about. Some are about no film."""
        faults: list[Fault] = []
        for problem in problems:
            positions = keys.index[keys == key(problem)]
            of_one_row_or_file = bool(problem.row or problem.name)
            if not (film_set.skips and of_one_row_or_file):
                self.problems.append(replace(problem, skippable=of_one_row_or_file))
            elif positions.empty:
                self.pass_over(film_set, [problem])
            else:
                faults += [(position, problem.cause) for position in positions]
        return faults

    def report(self, film_set: FilmSet, films: pd.DataFrame, faults: list[Fault]) -> None:
        """Each fault is a problem, unless the set skips them. Then only having too many is."""
        rows, faulty = films.filter(_DROPPED).to_dict("index"), {position for position, _ in faults}
        if not film_set.skips:
            self.problems += [
                Problem(
                    film_set.name, cause, rows[position].get("row"), rows[position]["name"], skippable=True
                )
                for position, cause in faults
            ]
        elif len(rows) - len(faulty) < _LEAST_USABLE * len(rows):
            ((cause, count),) = Counter(cause for _, cause in faults).most_common(1)
            example = next(rows[position]["file"] for position, other in faults if other == cause)
            share = f"{len(faulty)} of its {len(rows)} films cannot be used"
            self.problems.append(Problem(film_set.name, f"{share}; for {count}, such as {example}: {cause}"))

    def usable(self, film_set: FilmSet, films: pd.DataFrame, faults: list[Fault]) -> pd.DataFrame:
        """`films` without those that have faults, if the set skips them."""
        if not film_set.skips:
            return films
        causes: dict[int, list[str]] = {}
        for position, cause in faults:
            causes.setdefault(position, []).append(cause)
        unusable = films[films.index.isin(list(causes))]
        self.drop(film_set, unusable.assign(evidence=["; ".join(causes[row]) for row in unusable.index]))
        return films.drop(index=unusable.index)

    def sorted_problems(self) -> list[Problem]:
        """By source, in the order in which they were met, and then by row."""
        sources = list(dict.fromkeys(problem.source for problem in self.problems))
        return sorted(
            self.problems, key=lambda problem: (sources.index(problem.source), problem.row or float("inf"))
        )

    def dropped(self) -> pd.DataFrame:
        """As in `Prepared`."""
        dropped = pd.concat(self._dropped, ignore_index=True).reindex(columns=_DROPPED)
        text = {column: dropped[column].astype(object).fillna("").astype(str) for column in _TEXT}
        return dropped.assign(**text).astype({"row": "Int64", "similarity": float})
