"""What runs before any training: every check at once, then the removal of what cannot be used."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

import pandas as pd

from mavidh.data.checks.cohorts import Fault, cell_faults, class_problems, duplicate_faults, file_faults
from mavidh.data.checks.leaks import (
    PATIENT_OF_MATCH,
    LeakError,
    find_duplicates,
    merge_patients,
    without_overlap,
)
from mavidh.data.checks.masks import inspect_masks
from mavidh.data.checks.repeats import without_repeats
from mavidh.data.checks.survey import Survey
from mavidh.data.cohort import Cohort
from mavidh.data.labels import LabelSet, given
from mavidh.data.mask_sets.loaders import MaskSet
from mavidh.data.outcome import Outcome
from mavidh.data.problems import DataError, Problem

__all__ = [
    "DataError",
    "Examination",
    "Prepared",
    "Problem",
    "faults_remain",
    "find_problems",
    "prepare_data",
]

_TEXT = ("set", "file", "name", "patient", "evidence", "match")
_DROPPED = ["set", "file", "name", "row", "patient", "evidence", "match", "similarity"]
_LEAST_USABLE = 0.1  # of a set's films; with fewer, the folder is wrong or the download has hardly begun


@dataclass(frozen=True, eq=False)
class Prepared:
    """Data that is fit to train on; each table of films has gained a `digest` column.

    A mask set's `digest` covers the film and its masks, and its `film_digest` the film alone.
    `dropped` has the rows that were left out: their `set` ("training", "validation" or "masks"), `file`,
    `name`, `row` and `patient`, the `evidence` against them, and for a copy its `match` and `similarity`.
    `faulty_files` is for `faults_remain`.
    """

    training: Cohort
    validation: Cohort
    masks: MaskSet
    dropped: pd.DataFrame
    faulty_files: pd.DataFrame


def find_problems(
    training: Cohort, validation: Cohort, masks: MaskSet, *, folds: int, labels: LabelSet = given
) -> list[Problem]:
    """Everything that would stop `prepare_data`. `labels` is the label set that training will use."""
    return Examination(training, validation, masks, folds=folds, labels=labels).problems


def prepare_data(
    training: Cohort, validation: Cohort, masks: MaskSet, *, folds: int, labels: LabelSet = given
) -> Prepared:
    """Raises one `DataError` that lists every problem: a `LeakError` when an overlap is among them."""
    examination = Examination(training, validation, masks, folds=folds, labels=labels)
    if examination.problems:
        raise (LeakError if examination.leaks else DataError)(examination.problems)
    return examination.prepared


def faults_remain(faulty_files: pd.DataFrame) -> bool:
    """Whether each file still has its fault. A read error may pass with no change to the file."""
    survey = Survey()
    films, masks = (faulty_files[rows] for rows in (faulty_files["masks"] == "", faulty_files["masks"] != ""))
    refusals = [inspection.refusal for inspection in survey.inspect(films["file"])]
    return [*refusals, *inspect_masks(masks, survey)["fault"]] == [*films["fault"], *masks["fault"]]


@dataclass(frozen=True)
class _Set:
    role: str
    name: str
    builtin: bool
    skips: bool  # whether its unusable and repeated films are left out, rather than problems


class Examination:
    """Checking and preparing are one pass, because classes are counted after films are left out.

    Overlap is sought among all the rows: a film that cannot be used still shows whose the others are.
    """

    def __init__(
        self, training: Cohort, validation: Cohort, masks: MaskSet, *, folds: int, labels: LabelSet = given
    ):
        self.problems: list[Problem] = []
        self.leaks = False
        self._survey = Survey()
        self._dropped: list[pd.DataFrame] = []
        self._faulty_masks: list[tuple[str, str, str]] = []
        if training.name == validation.name:  # such as train/films.csv and test/films.csv
            training, validation = _renamed(training, "training"), _renamed(validation, "validation")
        self._validation = validation

        everyone, leaked, kept = self._examine_cohort("training", training)
        self.problems += class_problems(
            training.name, kept["patient"], labels(kept), need=folds, why=f"{folds} folds need"
        )
        _, _, held_out = self._examine_cohort("validation", validation)
        self.problems += class_problems(
            validation.name,
            held_out["patient"],
            Outcome.of(held_out, labels).labels,
            need=1,
            why="evaluation needs",
        )
        patient_of = dict(zip(everyone["file"], everyone["patient"], strict=True))
        masked = self._examine_masks(masks, patient_of, leaked, skips=training.skip_unusable)

        dropped = pd.concat(self._dropped, ignore_index=True).reindex(columns=_DROPPED)
        text = {column: dropped[column].astype(object).fillna("").astype(str) for column in _TEXT}
        faulty_films = [(file, "", refusal) for file, refusal in self._survey.refusals().items()]
        self.prepared = Prepared(
            replace(training, films=kept.assign(digest=self._digests(kept))),
            replace(validation, films=held_out.assign(digest=self._digests(held_out))),
            replace(masks, films=masked.assign(film_digest=self._digests(masked))),
            dropped.assign(**text).astype({"row": "Int64", "similarity": float}),
            pd.DataFrame([*faulty_films, *self._faulty_masks], columns=["file", "masks", "fault"], dtype=str),
        )
        sources = list(dict.fromkeys(problem.source for problem in self.problems))
        self.problems.sort(key=lambda problem: (sources.index(problem.source), problem.row or float("inf")))

    def _examine_cohort(self, role: str, cohort: Cohort) -> tuple[pd.DataFrame, set[str], pd.DataFrame]:
        """All its films, the patients who overlap the validation cohort, and the films that are kept."""
        part = _Set(role, cohort.name, cohort.builtin, skips=cohort.builtin or cohort.skip_unusable)
        films = cohort.films
        self._pass_over(part, cohort.passed_over)
        faults = self._place(part, cohort.problems, films["row"], lambda problem: problem.row)
        faults += [*file_faults(films, self._survey), *cell_faults(cohort)]
        duplicates = find_duplicates(films, survey=self._survey)
        merged = merge_patients(films, duplicates=duplicates) if part.skips else films
        if not part.skips:
            faults += duplicate_faults(films, duplicates)
        self._report(part, films, faults)
        # A user's own ids must be compared as they were written.
        apart = (
            self._without_overlap(part, merged if part.builtin else films) if role == "training" else films
        )
        leaked = set(merged["patient"].drop(index=apart.index))
        return merged, leaked, self._usable(part, merged.loc[apart.index], faults, duplicates)

    def _examine_masks(
        self, masks: MaskSet, patient_of: dict[str, str], leaked: set[str], *, skips: bool
    ) -> pd.DataFrame:
        part = _Set("masks", masks.name if masks.builtin else "masks", masks.builtin, masks.builtin or skips)
        # The training cohort knows best whose film this is: it has the patients' other films too.
        patients = masks.films["file"].map(patient_of).fillna(masks.films["patient"]).astype(str)
        films = masks.films.assign(patient=patients)
        self._pass_over(part, masks.passed_over)
        faults = self._place(part, masks.problems, films["file"], lambda problem: problem.file)
        faults += file_faults(films, self._survey)
        duplicates = find_duplicates(films, survey=self._survey)
        merged = merge_patients(films, duplicates=duplicates) if part.skips else films
        if not part.skips:
            faults += duplicate_faults(films, duplicates)
        faults += [
            (position, "the table of patients gives this film none, or more than one")
            for position in films.index[films["patient"] == ""]
        ]
        apart = merged.loc[self._without_overlap(part, merged if part.builtin else films).index]
        if part.builtin:
            related = apart["file"].map(patient_of).isin(leaked)
            self._dropped.append(apart[related].assign(set="masks", evidence=PATIENT_OF_MATCH))
            apart = apart[~related]

        inspected = inspect_masks(apart, self._survey)
        faulty = apart.assign(fault=inspected["fault"])[inspected["fault"] != ""]
        faults += faulty["fault"].items()
        self._faulty_masks += faulty[["file", "masks", "fault"]].itertuples(index=False, name=None)
        self._report(part, films, faults)
        kept = self._usable(part, apart.assign(digest=inspected["digest"]), faults, duplicates)
        if part.skips and kept.empty:
            self.problems.append(Problem(part.name, "no film with a usable mask is left to train on"))
        return kept

    def _place(
        self, part: _Set, problems: Iterable[Problem], keys: pd.Series, key: Callable[[Problem], object]
    ) -> list[Fault]:
        """A loader's problems, as faults of the films that they are about. Some are about no film."""
        faults: list[Fault] = []
        for problem in problems:
            positions = keys.index[keys == key(problem)]
            of_one_row_or_file = bool(problem.row or problem.name)
            if not (part.skips and of_one_row_or_file):
                self.problems.append(replace(problem, skippable=of_one_row_or_file))
            elif positions.empty:
                self._pass_over(part, [problem])
            else:
                faults += [(position, problem.cause) for position in positions]
        return faults

    def _pass_over(self, part: _Set, problems: Iterable[Problem]) -> None:
        rows = [(part.role, problem.file, problem.name, problem.row, problem.cause) for problem in problems]
        self._dropped.append(pd.DataFrame(rows, columns=["set", "file", "name", "row", "evidence"]))

    def _report(self, part: _Set, films: pd.DataFrame, faults: list[Fault]) -> None:
        """Each fault is a problem, unless the set skips them. Then only having too many is."""
        rows, faulty = films.to_dict("records"), {position for position, _ in faults}
        if not part.skips:
            self.problems += [
                Problem(part.name, cause, rows[position].get("row"), rows[position]["name"], skippable=True)
                for position, cause in faults
            ]
        elif len(rows) - len(faulty) < _LEAST_USABLE * len(rows):
            ((cause, count),) = Counter(cause for _, cause in faults).most_common(1)
            example = next(rows[position]["file"] for position, other in faults if other == cause)
            share = f"{len(faulty)} of its {len(rows)} films cannot be used"
            self.problems.append(Problem(part.name, f"{share}; for {count}, such as {example}: {cause}"))

    def _usable(
        self, part: _Set, films: pd.DataFrame, faults: list[Fault], duplicates: list[tuple[int, int]]
    ) -> pd.DataFrame:
        if not part.skips:
            return films
        causes: dict[int, list[str]] = {}
        for position, cause in faults:
            causes.setdefault(position, []).append(cause)
        unusable = films[films.index.isin(list(causes))]
        evidence = ["; ".join(causes[position]) for position in unusable.index]
        kept, repeats = without_repeats(films.drop(index=unusable.index), duplicates)
        self._dropped += [unusable.assign(set=part.role, evidence=evidence), repeats.assign(set=part.role)]
        return kept

    def _without_overlap(self, part: _Set, films: pd.DataFrame) -> pd.DataFrame:
        """The rows keep their index, which faults and duplicates go by."""
        try:
            kept, dropped = without_overlap(
                films.assign(position=films.index),
                self._validation,
                builtin=part.builtin,
                name=part.name,
                survey=self._survey,
            )
        except LeakError as error:
            self.problems += error.problems
            self.leaks = True
            return films
        self._dropped.append(dropped.assign(set=part.role))
        return films.loc[kept["position"].tolist()]

    def _digests(self, films: pd.DataFrame) -> list[str]:
        return [inspection.digest for inspection in self._survey.inspect(films["file"])]


def _renamed(cohort: Cohort, role: str) -> Cohort:
    name = f"{cohort.name} ({role})"
    return replace(
        cohort, name=name, problems=tuple(replace(found, source=name) for found in cohort.problems)
    )
