"""Public data, and a user's that asks for it, lose their unusable films by name."""

import shutil
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest
from harness import cli
from PIL import Image

from mavidh.data.checks import DataError, find_problems, prepare_data
from mavidh.data.checks.leaks import LeakError
from mavidh.data.mask_sets import load_folder
from mavidh.data.phantoms import write_phantom_study
from mavidh.data.table import load_table


@pytest.fixture(scope="module")
def drawn(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    write_phantom_study(folder, seed=0, training_patients=6, validation_patients=2)
    return folder


@pytest.fixture
def study(drawn, tmp_path):
    return shutil.copytree(drawn, tmp_path / "study")


def load(study, whose="skipping"):
    tables = [study / f"{name}.csv" for name in ("training", "validation")]
    cohorts = [load_table(table, skip_unusable=whose == "skipping") for table in tables]
    masks = load_folder(study / "images", study / "masks")
    if whose == "public":
        cohorts = [replace(cohort, builtin=True) for cohort in cohorts]
        masks = replace(masks, films=masks.films.assign(source="v7"))
    return (*cohorts, masks)


def rows_of(study, part):
    return pd.read_csv(study / f"{part}.csv", dtype=str)


@pytest.mark.parametrize("whose", ["public", "skipping"])
def test_unusable_films_of_every_set_are_left_out_and_named(study, whose):
    expected, listed = {}, {}
    for part in ("training", "validation"):
        rows = rows_of(study, part)
        (study / rows["file"][0]).unlink()
        (study / rows["file"][1]).write_bytes(b"\x89PNG")
        rows.loc[2, "label"], rows.loc[len(rows) - 1, "extent"] = "perhaps", "9"
        rows.to_csv(study / f"{part}.csv", index=False)
        causes = {0: "does not exist", 1: "", 2: "neither yes", len(rows) - 1: "off its scale"}
        expected |= {(part, rows["file"][row]): cause for row, cause in causes.items()}
        listed[part] = len(rows)
    missing, broken, _, one_lung, empty = (Path(file).name for file in rows_of(study, "training")["file"][:5])
    (study / "masks" / one_lung).rename(study / "masks" / one_lung.replace(".png", "_left.png"))
    Image.new("L", (256, 256)).save(study / "masks" / empty)
    causes = {missing: "fits no image", broken: "", one_lung: "only one lung", empty: "empty"}
    expected |= {("masks", name): cause for name, cause in causes.items()}

    prepared = prepare_data(*load(study, whose), folds=2)
    found = prepared.dropped.set_index(["set", "name"])["evidence"]
    assert sorted(found.index) == sorted(expected)
    assert all(cause in found[film] for film, cause in expected.items())
    for part, count in (listed | {"masks": listed["training"]}).items():
        assert len(getattr(prepared, part).films) == count - 4

    with pytest.raises(DataError, match=r"set data\.skip_unusable=true"):
        prepare_data(*load(study, "strict"), folds=2)


@pytest.mark.parametrize("whose", ["public", "skipping"])
def test_one_copy_is_kept_with_what_only_the_others_say(study, whose):
    rows = rows_of(study, "training")
    first, stranger = rows.iloc[0].copy(), rows["patient"].iloc[-1]
    for name in ("again.jpg", "disputed.jpg"):
        Image.open(study / first["file"]).save(study / "images" / name, quality=90)
    shutil.copy(study / "masks" / Path(first["file"]).name, study / "masks/again.png")
    rows.loc[len(rows)] = {**first, "file": "images/again.jpg", "patient": stranger}
    rows.loc[len(rows)] = {**first, "file": "images/disputed.jpg", "label": "0"}
    rows.loc[0, ["label", "extent"]] = ""
    rows.to_csv(study / "training.csv", index=False)

    prepared = prepare_data(*load(study, whose), folds=2)
    films = prepared.training.films
    assert films["name"].tolist() == rows["file"][:-2].tolist()
    assert (films["label"][0], films["extent"][0]) == (1, float(first["extent"]))
    assert films["patient"].iloc[-1] == first["patient"] != stranger
    assert prepared.dropped["set"].tolist() == ["training", "training", "masks"]
    assert prepared.dropped["match"][0] == first["file"]
    assert ["labelled otherwise" in each for each in prepared.dropped["evidence"]] == [False, True, False]


def test_a_users_leak_is_never_skipped_nor_hidden_by_merging(study):
    rows = rows_of(study, "training")
    rows.loc[len(rows)] = {**rows.iloc[0], "patient": "validation-001"}
    rows.to_csv(study / "training.csv", index=False)
    with pytest.raises(LeakError, match="patient validation-001 is also in") as raised:
        prepare_data(*load(study), folds=2)
    assert "skip_unusable" not in str(raised.value)


def test_a_set_that_is_nearly_all_missing_is_an_error(study):
    for file in (study / "images").glob("validation*"):
        file.unlink()
    problem, *_ = find_problems(*load(study, "public"), folds=2)
    assert problem.source == "validation"
    assert "films cannot be used" in problem.cause and "does not exist" in problem.cause


def test_the_commands_name_what_the_setting_leaves_out(study, monkeypatch):
    monkeypatch.chdir(study)
    broken = rows_of(study, "training")["file"][0]
    Path(broken).write_bytes(b"")
    tables = ("data=table", "data.training.csv=training.csv", "data.validation.csv=validation.csv")
    options = (
        *tables,
        "masks=folder",
        "masks.source.images=images",
        "masks.source.masks=masks",
        "cv.folds=2",
    )
    for command in ("check", "prepare"):
        assert "data.skip_unusable=true" in cli(command, *options, status=2).err
    options = (*options, "data.skip_unusable=true")
    assert f"left out of training, row 2 ({broken}): the file is empty" in cli("check", *options).out
    shown = cli("prepare", *options).out
    assert f"left out of training: 1 film (the file is empty): {broken}" in shown
    assert "left out of masks: 1 film (the file is empty)" in shown
