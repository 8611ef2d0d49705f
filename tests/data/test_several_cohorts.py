"""The checks for a rating task, a table that is split, further cohorts, and one cohort on its own."""

import shutil
from dataclasses import replace

import pandas as pd
import pytest
from PIL import Image

from mavidh.data.checks import DataError, find_problems, prepare_cohort, prepare_data
from mavidh.data.checks.leaks import LeakError
from mavidh.data.checks.repeats import RATED_OTHERWISE, without_repeats
from mavidh.data.mask_sets import load_folder
from mavidh.data.phantoms import write_phantom_study
from mavidh.data.splits import split_cohort
from mavidh.data.table import load_table
from mavidh.tasks.scale import Scale
from mavidh.tasks.task import Task

MRALE = Task(Scale.read("mrale"))
RATED = {"folds": 2, "task": MRALE}


class Study:
    """Ten patients with two films each and masks, rated on mRALE and not labelled."""

    def __init__(self, folder):
        self.folder = folder
        rows = pd.read_csv(folder / "training.csv").groupby("patient").head(2).reset_index(drop=True)
        self.rows = rows[["file", "patient"]].assign(mrale=range(len(rows)))

    def cohort(self, name, rows, **options):
        rows.to_csv(self.folder / f"{name}.csv", index=False)
        return load_table(self.folder / f"{name}.csv", **options)

    def copy_of(self, row, **cells):
        Image.open(self.folder / self.rows["file"][row]).save(self.folder / f"copy-{row}.jpg", quality=90)
        return pd.DataFrame([{"file": f"copy-{row}.jpg", **cells}])

    def masks(self):
        return load_folder(self.folder / "images", self.folder / "masks")


@pytest.fixture(scope="module")
def drawn(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    write_phantom_study(folder, seed=0, training_patients=10, validation_patients=0)
    used = set(Study(folder).rows["file"])
    for mask in (folder / "masks").iterdir():
        if f"images/{mask.name}" not in used:
            mask.unlink()
    return folder


@pytest.fixture
def study(drawn, tmp_path):
    return Study(shutil.copytree(drawn, tmp_path / "study"))


def split(cohort):
    return split_cohort(cohort, share=0.3, seed=0, strata=cohort.films.reindex(columns=["mrale"])["mrale"])


def test_a_rating_task_needs_no_labels_and_no_masks(study):
    prepared = prepare_data(*split(study.cohort("ward", study.rows)), None, **RATED)
    assert (
        prepared.masks is None
        and list(prepared.sources) == ["training", "ratings"]
        and prepared.dropped.empty
    )
    assert (len(prepared.training.films), len(prepared.validation.films)) == (14, 6)
    assert "cohort" not in prepared.training.films and prepared.training.scales == (MRALE.scale,)


def test_a_missing_target_is_one_problem_that_shows_the_mapping(study):
    rows = study.rows.rename(columns={"mrale": "mRALE score"}).assign(ward="north")
    (problem,) = find_problems(*split(study.cohort("ward", rows)), None, **RATED)
    assert "not read: mrale_score, ward" in problem.cause
    assert problem.cause.endswith("+data.columns.mrale=mrale_score")
    (problem,) = find_problems(*split(study.cohort("ward", study.rows)), None, folds=2)
    assert "no film has a label" in problem.cause and "task=mrale" in problem.cause


def test_ratings_must_be_many_vary_and_reach_validation(study):
    training = study.cohort("ward", study.rows[:6].assign(mrale=3))
    validation = study.cohort("held", study.rows[6:8].assign(mrale=None))
    assert [
        str(problem).split(";")[0]
        for problem in find_problems(training, validation, None, folds=4, task=MRALE)
    ] == [
        "ward: too few patients are rated on mRALE: 3, and 4 folds need at least 4",
        "ward: every rated film has the same mrale, so there is nothing to learn",
        "held: no film has a rating on mRALE",
    ]


def test_one_name_must_mean_one_scale(study):
    task = Task(Scale("mrale", high=100))
    problems = find_problems(*split(study.cohort("ward", study.rows)), None, folds=2, task=task)
    assert problems and all("another scale called mrale" in problem.cause for problem in problems)


def test_a_picture_on_both_sides_of_a_split_is_a_repeat_and_no_leak(study):
    training, validation = split(study.cohort("ward", study.rows))
    held = validation.films["row"][0] - 2
    stranger = training.films["patient"][0]
    copy = study.copy_of(held, patient=stranger).assign(row=99, name="copy")
    copy["file"] = str(study.folder / copy["file"][0])
    training = replace(training, films=pd.concat([training.films, copy]))

    (problem,) = find_problems(training, validation, None, **RATED)
    assert problem.skippable and str(problem).startswith("ward, row 99 (copy): a duplicate")
    parts = (replace(part, skip_unusable=True) for part in (training, validation))
    prepared = prepare_data(*parts, None, **RATED)
    assert prepared.dropped["row"].tolist() == [99]
    assert (len(prepared.training.films), len(prepared.validation.films)) == (12, 8)
    assert stranger not in set(prepared.training.films["patient"])


def test_masks_of_films_that_a_split_holds_out_are_left_out(study):
    prepared = prepare_data(*split(study.cohort("ward", study.rows)), study.masks(), **RATED)
    assert prepared.masks.films["file"].tolist() == prepared.training.films["file"].tolist()
    assert prepared.masks.films["signature"].tolist() == prepared.training.films["signature"].tolist()
    assert prepared.dropped["set"].tolist() == ["masks"] * 6


def test_training_cohorts_become_one_table(study):
    ward = study.cohort("ward", study.rows[:6].assign(subset_audit="Y"))
    rows = study.rows[6:10].rename(columns={"mrale": "brixia"}).assign(patient=ward.films["patient"][0])
    public = replace(study.cohort("public", rows), builtin=True)
    held, site = (
        study.cohort("held", study.rows[10:12]),
        study.cohort("site", study.rows[12:14][["file", "patient"]]),
    )
    prepared = prepare_data(ward, held, None, also_train=[public], also_report={"north": site}, **RATED)
    films = prepared.training.films
    assert films["cohort"].tolist() == ["ward"] * 6 + ["public"] * 4 and films["patient"].nunique() == 4
    assert films["subset_audit"].tolist() == [True] * 6 + [False] * 4
    assert [scale.name for scale in prepared.training.scales] == ["brixia", "mrale"]
    assert (
        list(prepared.reports) == ["validation", "north"] and "signature" in prepared.reports["north"].films
    )


def test_every_report_cohort_is_kept_out_of_every_training_cohort_and_the_masks(study):
    ward, more, held = (
        study.cohort(name, study.rows[start : start + 4])
        for name, start in (("ward", 0), ("more", 4), ("held", 8))
    )
    site = study.cohort("site", study.copy_of(4, patient="x"))
    further = {"also_train": [more], "also_report": {"site": site}, **RATED}
    masks = study.masks()
    with pytest.raises(LeakError) as raised:
        prepare_data(ward, held, replace(masks, films=masks.films[:8]), **further)
    assert [problem.source for problem in raised.value.problems] == ["more", "masks"]

    prepared = prepare_data(ward, held, None, **further | {"also_train": [replace(more, builtin=True)]})
    assert prepared.dropped[["set", "row"]].to_numpy().tolist() == [
        ["training (more)", 2],
        ["training (more)", 3],
    ]


@pytest.mark.parametrize("public_first", [False, True])
def test_a_copy_between_training_cohorts_is_a_repeat(study, public_first):
    ward, held = study.cohort("ward", study.rows[:6]), study.cohort("held", study.rows[10:12])
    rows = pd.concat([study.copy_of(0, patient="x", brixia=9), study.rows[6:7].assign(patient="x")])
    more = study.cohort("more", rows)
    (problem,) = find_problems(ward, held, None, also_train=[more], **RATED)
    assert str(problem).startswith("more, row 2") and problem.cause.endswith("of ward")

    first, second = [ward, replace(more, builtin=True)][:: -1 if public_first else 1]
    prepared = prepare_data(first, held, None, also_train=[second], **RATED)
    films = prepared.training.films.set_index("name")
    assert prepared.dropped["name"].tolist() == ["copy-0.jpg"] and films["patient"].nunique() == 3
    assert films.loc[study.rows["file"][0], ["mrale", "brixia", "cohort"]].tolist() == [0, 9, "ward"]


def test_sources_follow_the_pictures_and_not_the_report_cohorts(study, tmp_path):
    def sources(study, rows=slice(0, 12), reported=slice(16, 18)):
        training = replace(study.cohort("ward", study.rows[rows]), builtin=True)
        masks = study.masks()
        masks = replace(masks, films=masks.films[:12].assign(source="v7"))
        return prepare_data(training, study.cohort("held", study.rows[reported]), masks, **RATED).sources

    before = sources(study)
    assert sources(study, reported=slice(0, 1)) == before
    assert sources(Study(shutil.copytree(study.folder, tmp_path / "moved"))) == before
    added = sources(study, rows=slice(0, 13))
    assert added["training"] != before["training"] and added["masks"] == before["masks"]
    mask = min((study.folder / "masks").iterdir())
    Image.open(mask).rotate(1).save(mask)
    after = sources(study)
    assert after["training"] == before["training"] and after["masks"] != before["masks"]


def test_a_cohort_on_its_own_gets_the_same_checks(study):
    rows = pd.concat([study.rows[:4], study.copy_of(0, patient="x", mrale=5)], ignore_index=True)
    rows.loc[1, "file"], rows.loc[2, "mrale"] = "absent.png", 25
    with pytest.raises(DataError, match="skip_unusable") as raised:
        prepare_cohort(study.cohort("site", rows, scales=[MRALE.scale]))
    assert [problem.row for problem in raised.value.problems] == [3, 4, 6]
    cohort, dropped = prepare_cohort(study.cohort("site", rows, scales=[MRALE.scale], skip_unusable=True))
    assert cohort.films["row"].tolist() == [2, 5] and {"digest", "signature"} <= set(cohort.films)
    assert dropped["row"].tolist() == [3, 4, 6] and "rated otherwise" in dropped["evidence"][2]


@pytest.mark.parametrize(("trained", "judged"), [("P1", "p1"), ("007", "7")])
def test_a_patient_who_is_written_otherwise_in_another_table_is_an_overlap(study, trained, judged):
    rows = study.rows.copy()
    rows.loc[[0, 19], "patient"] = trained, judged
    with pytest.raises(LeakError, match=f"patient {trained} is also in the validation cohort"):
        prepare_data(study.cohort("ward", rows[:14]), study.cohort("clinic", rows[14:]), None, **RATED)


def test_ids_that_differ_in_case_are_found_across_training_tables(study):
    rows = study.rows.copy()
    rows.loc[[0, 10], "patient"] = "P1", "p1"
    first, second, judged = (study.cohort(f"part{at}", rows[at : at + 8]) for at in (0, 8, 16))
    (problem,) = find_problems(first, judged, None, also_train=[second], **RATED)
    assert "p1 and P1 differ only in letter case" in problem.cause


def test_a_copy_with_another_total_lends_no_regions():
    films = pd.DataFrame(
        {"name": ["a", "b"], "mrale": [2, 24], "mrale_right": [None, 12.0], "day": [None, 3.0]}
    )
    kept, dropped = without_repeats(films, [(1, 0)], scales=[MRALE.scale])
    assert (kept["mrale"].item(), kept["day"].item()) == (2, 3) and kept["mrale_right"].isna().all()
    assert dropped["evidence"].tolist() == [RATED_OTHERWISE]
