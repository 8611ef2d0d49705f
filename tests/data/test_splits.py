from collections import Counter

import numpy as np
import pytest

from mavidh.data.splits import patient_folds, split_by_patient
from mavidh.errors import MavidhError

NUMBERS = np.repeat(np.arange(20), np.arange(20) % 3 + 1)
PATIENTS = NUMBERS.astype(str)
LABELS = np.where(NUMBERS < 5, 1.0, np.where(NUMBERS < 17, 0.0, np.nan))
SHUFFLE = np.random.default_rng(0).permutation(len(PATIENTS))


def test_a_split_is_by_patient_seeded_and_independent_of_row_order():
    def split(patients, seed=1):
        return split_by_patient(patients, seed=seed, validation=0.2, test=0.1)

    parts = split(PATIENTS)
    assert Counter(part for _, part in set(zip(PATIENTS, parts, strict=True))) == Counter(
        train=14, validation=4, test=2
    )
    assert (split(PATIENTS[SHUFFLE]) == parts[SHUFFLE]).all()
    assert (split(PATIENTS, seed=2) != parts).any()


def test_a_share_above_zero_gets_a_patient():
    assert sorted(split_by_patient(["a", "b"], seed=0, validation=0.01, test=0)) == ["train", "validation"]
    with pytest.raises(MavidhError, match="too few"):
        split_by_patient(["a", "b"], seed=0, validation=0.1, test=0.1)


def test_folds_hold_each_film_out_once_with_both_classes():
    repeats = patient_folds(PATIENTS, LABELS, folds=5, repeats=3, seed=0)
    assert len({tuple(folds[0][1]) for folds in repeats}) == 3
    for folds in repeats:
        assert sorted(np.concatenate([held for _, held in folds])) == list(range(len(PATIENTS)))
        for train, held in folds:
            assert len(train) + len(held) == len(PATIENTS)
            assert not set(PATIENTS[train]) & set(PATIENTS[held])
            assert {0, 1} <= set(LABELS[held])


def test_folds_do_not_depend_on_row_order():
    def held_out(patients):
        return [
            set(patients[held]) for _, held in patient_folds(patients, None, folds=4, repeats=1, seed=3)[0]
        ]

    assert held_out(PATIENTS) == held_out(PATIENTS[SHUFFLE])


def test_more_folds_than_patients_are_refused():
    with pytest.raises(MavidhError, match="2 patients are too few for 3 folds"):
        patient_folds(["a", "a", "b"], None, folds=3, repeats=1, seed=0)
