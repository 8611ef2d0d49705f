"""Keep the report cohorts' patients and pictures out of everything that is trained."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from mavidh.data.checks.fingerprints import match_pictures
from mavidh.data.checks.survey import Survey
from mavidh.data.cohort import Cohort
from mavidh.data.problems import DataError, Problem

SAME_PICTURE = "same picture"
SAME_PATIENT = "same patient"
SAME_STEM = "same file stem"
PATIENT_OF_MATCH = "same patient as a match"

_SHORTEST_NUMBER = 8  # digits, in a file stem that counts as evidence
_EVIDENCE = {"evidence": str, "match": str, "similarity": float}


class LeakError(DataError):
    """A user's training data overlaps the validation cohort."""


def find_overlap(
    films: pd.DataFrame,
    others: pd.DataFrame,
    *,
    by_patient: bool = True,
    by_stem: bool = False,
    survey: Survey | None = None,
) -> pd.DataFrame:
    """The rows of `films` that overlap `others`, with `evidence`, the `match`'s name and their `similarity`.

    Turn `by_patient` off when the two sources number their patients independently. A file stem is evidence
    only where names are unique, as Hannover's are. Files that cannot be read match nothing by their pixels.
    """
    names = others["name"].tolist()
    found: dict[int, tuple[str, str, float]] = {}
    pictures = sorted(_same_pictures(films, others, survey or Survey()), key=lambda pair: -pair[2])
    for position, other, similarity in pictures:
        found.setdefault(position, (SAME_PICTURE, names[other], similarity))

    keys = []
    if by_stem:
        keys.append((SAME_STEM, _stems(films), _stems(others)))
    if by_patient:
        keys.append((SAME_PATIENT, *_comparable_ids(films["patient"], others["patient"])))
    for evidence, ours, theirs in keys:
        name_of = dict(zip(theirs, names, strict=True))
        for position, key in enumerate(ours):
            if key and key in name_of:
                found.setdefault(position, (evidence, name_of[key], float("nan")))
    return _with_evidence(films, found)


def without_overlap(
    films: pd.DataFrame,
    validation: Cohort,
    *,
    builtin: bool,
    name: str = "training",
    survey: Survey | None = None,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """(kept, dropped). Built-in data loses all of an overlapping patient; a user's raises `LeakError`.

    A user cannot know whom `split_cohort` holds out, so an overlap with such a cohort is dropped too.
    """
    films = films.reset_index(drop=True)
    overlap = find_overlap(
        films,
        validation.films,
        # Only a user's own two tables draw their patient ids from one register.
        by_patient=not builtin and not validation.builtin,
        by_stem=builtin and validation.builtin,
        survey=survey,
    )
    if not (builtin or validation.split_from or overlap.empty):
        raise LeakError([_describe(film, name, validation.name) for film in overlap.to_dict("records")])

    found = dict(zip(overlap.index, overlap[list(_EVIDENCE)].itertuples(index=False, name=None), strict=True))
    match_of = dict(zip(overlap["patient"], overlap["match"], strict=True))
    for position, patient in enumerate(films["patient"]):
        if patient and patient in match_of:
            found.setdefault(position, (PATIENT_OF_MATCH, match_of[patient], float("nan")))
    dropped = _with_evidence(films, found)
    return films.drop(index=dropped.index).reset_index(drop=True), dropped.reset_index(drop=True)


def find_duplicates(films: pd.DataFrame, *, survey: Survey | None = None) -> list[tuple[int, int]]:
    """The positions (later, earlier) of the pairs of rows that hold one picture."""
    return [(later, earlier) for later, earlier, _ in _same_pictures(films, None, survey or Survey())]


def merge_patients(
    films: pd.DataFrame, *, duplicates: list[tuple[int, int]] | None = None, survey: Survey | None = None
) -> pd.DataFrame:
    """Give one id to patients who share a picture: one case, published twice, would leak across folds.

    `duplicates` spares the search, where `find_duplicates` has run.
    """
    patients = films["patient"].copy()
    for pair in find_duplicates(films, survey=survey) if duplicates is None else duplicates:
        kept, merged = sorted(patients.iloc[list(pair)])
        if kept:  # rows that name no patient are not all one patient's
            patients = patients.replace(merged, kept)
    return films.assign(patient=patients)


def _same_pictures(
    films: pd.DataFrame, others: pd.DataFrame | None, survey: Survey
) -> Iterator[tuple[int, int, float]]:
    ours, theirs = (
        {
            position: inspection.fingerprint
            for position, inspection in enumerate(survey.inspect(table["file"]))
            if inspection.fingerprint
        }
        for table in (films, films if others is None else others)
    )
    positions, other_positions = list(ours), list(theirs)
    matches = match_pictures(list(ours.values()), None if others is None else list(theirs.values()))
    return ((positions[film], other_positions[other], similarity) for film, other, similarity in matches)


def _comparable_ids(ours: pd.Series, theirs: pd.Series) -> tuple[list[str], list[str]]:
    """In one case. A spreadsheet drops leading zeros, so they count only if both tables still have some."""
    sides = [ids.astype(str).str.casefold() for ids in (ours, theirs)]
    if not all(ids.str.fullmatch(r"0\d+").any() for ids in sides):
        sides = [ids.str.replace(r"^0+(?=\d+$)", "", regex=True) for ids in sides]
    return sides[0].tolist(), sides[1].tolist()


def _stems(films: pd.DataFrame) -> list[str]:
    """Small numbers, such as RALO's, recur by chance."""
    stems = (Path(file).stem.casefold() for file in films["file"])
    return ["" if stem.isdecimal() and len(stem) < _SHORTEST_NUMBER else stem for stem in stems]


def _with_evidence(films: pd.DataFrame, found: dict[int, tuple[str, str, float]]) -> pd.DataFrame:
    positions = sorted(found)
    evidence = pd.DataFrame([found[position] for position in positions], columns=list(_EVIDENCE))
    evidence = evidence.astype(_EVIDENCE).set_axis(films.index[positions])
    return films.iloc[positions].assign(**evidence)


def _describe(film: dict, source: str, validation: str) -> Problem:
    if film["evidence"] == SAME_PATIENT:
        cause = f"patient {film['patient']} is also in the validation cohort ({validation})"
    else:
        cause = f"the same picture as {film['match']} in the validation cohort ({validation})"
    return Problem(source, cause, film.get("row"), film["name"])
