"""Seeded splits that keep each patient's films together, and do not depend on the order of the rows."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from mavidh.data.cohort import Cohort
from mavidh.errors import MavidhError

Fold = tuple[np.ndarray, np.ndarray]

_MOST_CLASSES = 5  # a rating with more values than this is cut into bins
_MOST_BINS = 4


def split_cohort(cohort: Cohort, *, share: float, seed: int, strata: pd.Series) -> tuple[Cohort, Cohort]:
    """(training, validation), with `share` of the patients in the second.

    Both are balanced on `strata`, which has a label, a rating or NaN for each film. No picture is read here:
    the checks bring together any patients who turn out to share one.
    """
    if not 0 < share < 1:
        raise MavidhError(f"The share of patients for validation must be between 0 and 1, not {share}.")
    # Ids that differ only in letter case stay together, for the checks to report.
    patients = cohort.films["patient"].str.casefold().to_numpy(dtype=str)
    named = patients != ""
    ids, patient_of_film = np.unique(patients[named], return_inverse=True)
    if len(ids) < 2:
        raise MavidhError(f"{cohort.name} has too few patients to split for validation: {len(ids)}.")
    values = np.asarray(strata, dtype=float)[named]
    stratum_of_patient = _strata(patient_of_film, values, least=round(1 / min(share, 1 - share)))
    kinds, sizes = np.unique(stratum_of_patient, return_counts=True)
    order = np.random.default_rng(seed).permutation(len(ids))
    chosen = [
        order[stratum_of_patient[order] == kind][:count]
        for kind, count in zip(kinds, _apportion(share, sizes, known=np.isfinite(kinds)), strict=True)
    ]
    return divide_cohort(cohort, np.isin(patients, ids[np.concatenate(chosen)]))


def divide_cohort(cohort: Cohort, held_out: np.ndarray) -> tuple[Cohort, Cohort]:
    """(training, validation), by a flag for each film. What is about no held-out row goes to the first."""
    held_rows = set(cohort.films["row"][held_out])
    table = cohort.split_from or cohort.name
    training = replace(
        cohort,
        name=f"{table} (training)",
        films=cohort.films[~held_out],
        problems=tuple(problem for problem in cohort.problems if problem.row not in held_rows),
        split_from=table,
    )
    validation = replace(
        cohort,
        name=f"{table} (validation)",
        films=cohort.films[held_out],
        problems=tuple(problem for problem in cohort.problems if problem.row in held_rows),
        passed_over=(),
        notes=(),
        split_from=table,
    )
    return training, validation


def split_by_patient(patients: Sequence[str], *, seed: int, validation: float, test: float) -> np.ndarray:
    """ "train", "validation" or "test" for each film. The shares are of patients; one above 0 gets some."""
    if min(validation, test) < 0 or validation + test >= 1:
        raise MavidhError(
            f"The validation and test shares ({validation}, {test}) must be 0 or more and sum to under 1."
        )
    ids, patient_of_film = np.unique(np.asarray(patients, dtype=str), return_inverse=True)
    held_out = [max(1, round(share * len(ids))) if share else 0 for share in (test, validation)]
    if sum(held_out) >= len(ids):
        raise MavidhError(f"{len(ids)} patients are too few to split into training, validation and test.")
    parts = np.repeat(["test", "validation", "train"], [*held_out, len(ids) - sum(held_out)])
    return np.random.default_rng(seed).permutation(parts)[patient_of_film]


def split_masks(films: pd.DataFrame, *, seed: int, validation: float, test: float) -> np.ndarray:
    """As `split_by_patient`, but a source that has published a test split keeps that one."""
    parts = split_by_patient(films["patient"], seed=seed, validation=validation, test=test)
    if "published_split" not in films:
        return parts
    published = films["published_split"].groupby(films["patient"]).transform("max")
    return np.select(
        [published == "test", (published == "train") & (parts == "test")], ["test", "train"], parts
    )


def patient_folds(
    patients: Sequence[str], labels: Sequence[float] | None, *, folds: int, repeats: int, seed: int
) -> list[list[Fold]]:
    """For each repeat, the (training, held-out) row positions of each fold.

    Patients are dealt to the folds one class after another, so every fold holds out a patient of each
    class that has at least `folds` of them. A patient with any positive film is dealt as a positive;
    those with no known label are a class of their own. `labels` may be ratings: if they take many values,
    the classes are a few quantile bins of the patients' means.
    """
    if folds < 2 or repeats < 1:
        raise MavidhError(f"Cross-validation needs 2 or more folds and a repeat, not {folds} and {repeats}.")
    ids, patient_of_film = np.unique(np.asarray(patients, dtype=str), return_inverse=True)
    if len(ids) < folds:
        raise MavidhError(f"{len(ids)} patients are too few for {folds} folds.")
    values = np.zeros(len(patient_of_film)) if labels is None else np.asarray(labels, dtype=float)
    strata = _strata(patient_of_film, values, least=folds)

    rng = np.random.default_rng(seed)
    splits = []
    for _ in range(repeats):
        fold_of_patient = np.empty(len(ids), dtype=int)
        fold_of_patient[np.lexsort((rng.random(len(ids)), strata))] = np.arange(len(ids)) % folds
        held_out = [fold_of_patient[patient_of_film] == fold for fold in range(folds)]
        splits.append([(np.flatnonzero(~rows), np.flatnonzero(rows)) for rows in held_out])
    return splits


def _strata(patient_of_film: np.ndarray, values: np.ndarray, *, least: int) -> np.ndarray:
    """A number for each patient, -inf where nothing is known. Bins hold about `least` patients or more.

    Sorting patients by the rating itself would balance better, but every seed would give the same folds.
    """
    by_patient = pd.Series(values).groupby(patient_of_film)
    if pd.Series(values).nunique() <= _MOST_CLASSES:
        return by_patient.max().fillna(-np.inf).to_numpy()
    means = by_patient.mean().round(9)  # a sum's last digits depend on the order of the rows
    bins = int(np.clip(means.count() // least, 1, _MOST_BINS))
    return np.ceil(bins * means.rank(pct=True)).fillna(-np.inf).to_numpy()


def _apportion(share: float, sizes: np.ndarray, *, known: np.ndarray) -> np.ndarray:
    """How many patients of each stratum to hold out. A rare class gets one before a common one gets two."""
    can_spare = known & (sizes > 1)
    total = min(max(round(share * sizes.sum()), min(2, can_spare.sum()), 1), sizes.sum() - 1)
    counts = np.zeros_like(sizes)
    for _ in range(total):
        owed = share * sizes - counts
        # The last key counts most: a known stratum's last patient is left for training.
        spare = sizes - counts - known
        counts[np.lexsort((owed, can_spare & (counts == 0), np.minimum(spare, 1), counts < sizes))[-1]] += 1
    return counts
