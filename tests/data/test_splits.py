from collections import Counter

import numpy as np
import pandas as pd
import pytest

from mavidh.data.cohort import Cohort
from mavidh.data.problems import Problem
from mavidh.data.splits import patient_folds, split_by_patient, split_cohort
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


def test_binary_folds_are_the_released_ones():
    (folds,) = patient_folds(PATIENTS, LABELS, folds=4, repeats=1, seed=0)
    assert [sorted(set(NUMBERS[held].tolist())) for _, held in folds] == [
        [1, 7, 10, 12, 19],
        [0, 5, 6, 16, 18],
        [4, 8, 13, 14, 17],
        [2, 3, 9, 11, 15],
    ]


def test_folds_are_balanced_on_a_rating_and_still_differ_between_repeats():
    patients, ratings = np.arange(40).astype(str), np.arange(40) / 2
    repeats = patient_folds(patients, ratings, folds=5, repeats=3, seed=0)
    assert len({frozenset(tuple(held) for _, held in folds) for folds in repeats}) == 3
    assert all((held // 10).tolist() == [0, 0, 1, 1, 2, 2, 3, 3] for folds in repeats for _, held in folds)


def ward(order=slice(None), **fields):
    films = pd.DataFrame(
        {"patient": PATIENTS, "label": LABELS, "mrale": NUMBERS + 0.1, "row": np.arange(39) + 2}
    )
    return Cohort("ward", films.iloc[order], **fields)


@pytest.mark.parametrize("target", ["label", "mrale"])
def test_a_cohort_is_split_by_patient_whatever_the_order_of_its_rows(target):
    def held_out(cohort, seed=0):
        training, validation = split_cohort(cohort, share=0.2, seed=seed, strata=cohort.films[target])
        assert sorted([*training.films["row"], *validation.films["row"]]) == list(range(2, 41))
        assert not set(training.films["patient"]) & set(validation.films["patient"])
        return sorted(set(validation.films["patient"].astype(int)))

    assert held_out(ward()) == held_out(ward(SHUFFLE)) != held_out(ward(), seed=1)
    bins = {"label": ([0, 5, 17, 20], [1, 2, 1]), "mrale": ([0, 5, 10, 15, 20], [1, 1, 1, 1])}[target]
    assert all(np.histogram(held_out(ward(), seed), bins[0])[0].tolist() == bins[1] for seed in range(5))


def test_a_rare_class_reaches_both_parts():
    cohort = ward()
    for part in split_cohort(cohort, share=0.1, seed=0, strata=pd.Series(NUMBERS < 2)):
        assert part.films["patient"].isin(["0", "1"]).any()


def test_a_split_reports_each_problem_and_note_once():
    problems = (*(Problem("ward", "wrong", row) for row in range(2, 41)), Problem("ward", "all wrong"))
    cohort = ward(problems=problems, notes=("a note",))
    training, validation = split_cohort(cohort, share=0.5, seed=0, strata=cohort.films["day"])
    assert Counter(training.problems + validation.problems) == Counter(problems)
    assert [problem.row for problem in validation.problems] == validation.films["row"].tolist()
    assert training.notes + validation.notes == ("a note",)


@pytest.mark.parametrize(
    ("rows", "share", "cause"), [(slice(1), 0.2, "too few"), (slice(None), 1, "between 0 and 1")]
)
def test_a_split_that_cannot_be_made_is_refused(rows, share, cause):
    with pytest.raises(MavidhError, match=cause):
        split_cohort(ward(rows), share=share, seed=0, strata=ward(rows).films["label"])
