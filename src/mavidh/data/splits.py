"""Seeded splits that keep each patient's films together, and do not depend on the order of the rows."""

from collections.abc import Sequence

import numpy as np

from mavidh.errors import MavidhError

Fold = tuple[np.ndarray, np.ndarray]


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


def patient_folds(
    patients: Sequence[str], labels: Sequence[float] | None, *, folds: int, repeats: int, seed: int
) -> list[list[Fold]]:
    """For each repeat, the (training, held-out) row positions of each fold.

    Patients are dealt to the folds one class after another, so every fold holds out a patient of each
    class that has at least `folds` of them. A patient with any positive film is dealt as a positive;
    those with no known label are a class of their own.
    """
    if folds < 2 or repeats < 1:
        raise MavidhError(f"Cross-validation needs 2 or more folds and a repeat, not {folds} and {repeats}.")
    ids, patient_of_film = np.unique(np.asarray(patients, dtype=str), return_inverse=True)
    if len(ids) < folds:
        raise MavidhError(f"{len(ids)} patients are too few for {folds} folds.")
    strata = np.full(len(ids), -1.0)
    if labels is not None:
        np.fmax.at(strata, patient_of_film, np.asarray(labels, dtype=float))

    rng = np.random.default_rng(seed)
    splits = []
    for _ in range(repeats):
        fold_of_patient = np.empty(len(ids), dtype=int)
        fold_of_patient[np.lexsort((rng.random(len(ids)), strata))] = np.arange(len(ids)) % folds
        held_out = [fold_of_patient[patient_of_film] == fold for fold in range(folds)]
        splits.append([(np.flatnonzero(~rows), np.flatnonzero(rows)) for rows in held_out])
    return splits
