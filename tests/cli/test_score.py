import shutil
from pathlib import Path

import cv2
import image_forms as forms
import numpy as np
import pytest
from harness import CANDIDATE, cli
from scoring import rows

from mavidh.data.phantoms import draw_phantom
from mavidh.imaging.masks import dice
from mavidh.inference.explanation import ORANGE, SIDE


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


def test_an_explanation_outlines_sick_lungs_and_not_clear_ones(score, films):
    score(films[0], films[2], "--explain", "explained")
    clear, severe = (cv2.imread(f"explained/{film.name}.png")[:SIDE, SIDE:] for film in films[::2])
    assert not (clear == ORANGE).all(-1).any() and (severe == ORANGE).all(-1).sum() > 1000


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


@pytest.mark.parametrize("resume", [[], ["--resume"]])
@pytest.mark.parametrize(
    ("old", "new"),
    [
        (b"\n", b",seen\n"),
        (b",note,", b",ward,note,"),
        (b"\n/", b"\nchecked by me\n/"),
        (b"model\n", b"model,\n"),
    ],
)
def test_a_table_that_the_user_has_added_to_is_not_replaced(score, films, old, new, resume):
    score(films[0], "--output", "scores.csv")
    score(films[1], "--output", "scores.csv")
    assert [row["file"] for row in rows("scores.csv")] == [str(films[1])]
    Path("scores.csv").write_bytes(edited := Path("scores.csv").read_bytes().replace(old, new))
    assert "not a table of scores" in score(*films, "--output", "scores.csv", *resume, status=2).err
    assert Path("scores.csv").read_bytes() == edited


def test_resuming_knows_a_film_however_its_folder_is_spelt(score, films, monkeypatch):
    shutil.copytree(films[0].parent, "films")
    Path("link").symlink_to("films")
    score("films", "--output", "scores.csv")
    table = Path("scores.csv").absolute()
    begun = table.read_bytes()
    for spelling in (Path("films").absolute(), "films/../films", "link"):
        score(spelling, "--output", table, "--resume")
        assert table.read_bytes() == begun
    monkeypatch.chdir("films")
    assert "where it was begun" in score(".", "--output", table, "--resume", status=2).err
    assert table.read_bytes() == begun


def test_resuming_tries_a_half_copied_file_again_and_draws_missing_masks(score, films):
    shutil.copytree(films[0].parent, "films")
    Path("films/late.png").write_bytes(films[0].read_bytes()[:2000])
    score("films", "--output", "scores.csv", status=1)
    shutil.copy(films[0], "films/late.png")
    score("films", "--output", "scores.csv", "--resume")
    assert [row["status"] for row in rows("scores.csv")] == ["ok"] * 4
    score("films", "--output", "scores.csv", "--resume", "--masks", "masks")
    assert len(rows("scores.csv")) == len(list(Path("masks").iterdir())) == 4


def test_films_in_the_masks_folder_are_scored_and_its_masks_are_not(score, films):
    Path("films/day2").mkdir(parents=True)
    for name in ("IM0001", "a.png", "day2/b.png"):
        shutil.copy(films[0], Path("films", name))
    for _ in range(2):
        score("films", "--masks", "films/day2", "--output", "films/scores.csv")
        names = [row["file"] for row in rows("films/scores.csv")]
        assert names == ["films/IM0001", "films/a.png", "films/day2/b.png"]


def test_odd_names_keep_their_rows_and_get_a_mask_each(score, films):
    Path("films").mkdir()
    names = ["a\rb.png", "c\nd.png", "e" * 249 + "1.png", "e" * 249 + "2.png", "é" * 125 + ".png"]
    for name in names:
        shutil.copy(films[0], Path("films", name))
    for resume in ([], ["--resume"]):
        score("films", "--masks", "masks", "--output", "scores.csv", *resume)
        assert [row["file"] for row in rows("scores.csv")] == [f"films/{name}" for name in names]
        assert len(list(Path("masks").iterdir())) == len(names)


def test_a_discs_other_files_are_passed_over_and_named(score, films):
    Path("disc").mkdir()
    pixels = cv2.imread(str(films[0]), 0)
    others = {"DICOMDIR": forms.REFUSED["no_pixels.dcm"].encode(pixels), "README": b"Hello", "notes.txt": b""}
    others |= {"viewer.exe": b"MZ\0\0"}
    for name, content in (others | {"IM0001": forms.dicom(pixels), "film.txt": forms.raster(pixels)}).items():
        Path("disc", name).write_bytes(content)
    result = score("disc", "--output", "scores.csv")
    assert [row["file"] for row in rows("scores.csv")] == ["disc/IM0001", "disc/film.txt"]
    assert all(name in result.err for name in others)
    Path("disc/IM0002").write_bytes(bytes(1000))
    assert "IM0002,refused" in score("disc", status=1).out
    assert "notes.txt,refused" in score("disc/notes.txt", status=1).out


@pytest.mark.parametrize(("error", "cause"), [(MemoryError, "out of memory"), (ImportError, "Traceback")])
def test_a_failure_that_is_not_the_files_is_an_error_and_no_refusal(score, films, monkeypatch, error, cause):
    def fail(content):
        raise error

    monkeypatch.setattr("mavidh.imaging.reader.decode_raster", fail)
    assert cause in score(films[0], status=2).err


def test_a_mask_comes_back_on_the_whole_picture(score):
    phantom = draw_phantom(7, severity=0.3)
    margins = ((20, 50), (200, 90))
    stored = np.pad(phantom.pixels, margins, constant_values=255).T.copy()
    Path("film.dcm").write_bytes(forms.dicom(stored, PatientOrientation=["F", "L"]))
    score("film.dcm", "--masks", "masks", "--explain", "explained")
    assert dice(cv2.imread("masks/film.dcm.png", 0) > 0, np.pad(phantom.mask, margins).T) > 0.9
