import csv
import shutil
from pathlib import Path

import cv2
import pytest
from harness import CANDIDATE, cli

from mavidh.data.phantoms import draw_phantom
from mavidh.imaging.masks import dice


@pytest.fixture(scope="module")
def bundle(trained_project, demo_run, tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(trained_project)
        return demo_run.download("bundle", tmp_path_factory.mktemp("model"))


@pytest.fixture
def score(bundle, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda *arguments, status=0: cli("score", *arguments, "--model", bundle, status=status)


def rows(path):
    return list(csv.DictReader(Path(path).read_text().splitlines()))


def test_one_bad_file_does_not_stop_the_rest(score, films):
    shutil.copytree(films[0].parent, "films")
    Path("films/1-broken.png").write_text("not a picture")
    score("films", "--output", "films/scores.csv", status=1)
    table = rows("films/scores.csv")
    assert list(table[0])[:4] == ["file", "status", "score", "reason"]
    assert [row["status"] for row in table] == ["ok", "refused", "ok", "ok"]
    assert table[1]["reason"] and not table[1]["score"]
    assert float(table[0]["score"]) < 0.5 < float(table[3]["score"])


def test_masks_have_the_films_own_size_and_a_file_each(score):
    phantom = draw_phantom(7, severity=0.3)
    names = ["a/x.png", "a/x.jpg", "a/deep/x.png", "b/x.png"]
    for name in names:
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        cv2.imwrite(name, cv2.resize(phantom.pixels, (300, 340)))
    score("a", "b", "a/x.png", "--masks", "masks", "--output", "scores.csv")
    assert len(rows("scores.csv")) == len(names)
    truth = cv2.resize(phantom.mask.astype("uint8"), (300, 340)) > 0
    for name in names:
        assert dice(cv2.imread(f"masks/{name}.png", 0) > 0, truth) > 0.9


def test_an_explanation_tints_sick_lungs_more(score, films):
    score(films[0], films[2], "--explain", "explained")
    clear, severe = (cv2.imread(f"explained/{film.name}.png")[:, :640].astype(float) for film in films[::2])
    assert (severe[..., 2] - severe[..., 0]).mean() > (clear[..., 2] - clear[..., 0]).mean() + 3


def test_a_name_like_a_formula_stays_text(score, films):
    shutil.copy(films[0], "=cmd.png")
    assert score("=cmd.png").out.splitlines()[1].startswith("./=cmd.png,ok")


def test_an_interrupted_run_is_continued(score, films):
    score(*films, "--output", "whole.csv")
    whole = Path("whole.csv").read_text()
    lines = whole.splitlines(keepends=True)
    marked = lines[1].replace(",ok,", ",ok,0")  # shows whether the row is written again
    Path("part.csv").write_text(lines[0] + marked + lines[2][:-20])
    score(*films, "--output", "part.csv", "--resume")
    assert Path("part.csv").read_text() == whole.replace(lines[1], marked)


def test_a_table_that_a_spreadsheet_has_changed_is_left_as_it_is(score, films):
    score(films[0], "--output", "begun.csv")
    begun = Path("begun.csv").read_bytes()
    changes = {b",": b";", b"\n": b"\r", b"clear": b"cl\xe4r", b",model": b",model,seen", b",ok,": b",OK,"}
    for old, new in changes.items():
        Path("saved.csv").write_bytes(begun.replace(old, new))
        assert "cannot be continued" in score(*films, "--output", "saved.csv", "--resume", status=2).err
        assert Path("saved.csv").read_bytes() == begun.replace(old, new)


def test_a_run_is_not_continued_with_another_model(score, films, project):
    output = films[0].parent.parent / "begun.csv"
    score(films[0], "--output", output)
    result = cli("score", *films, "--model", CANDIDATE, "--output", output, "--resume", status=2)
    assert "was begun with" in result.err


def test_outputs_never_replace_other_files(score, films):
    Path("cohort.csv").write_text("file,patient\n")
    assert "not a table of scores" in score(films[0], "--output", "cohort.csv", status=2).err
    assert Path("cohort.csv").read_text() == "file,patient\n"
    assert "holds an input" in score(films[0], "--masks", films[0].parent, status=2).err
