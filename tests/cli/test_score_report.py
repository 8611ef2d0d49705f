"""The review sheet."""

import base64
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest
from scoring import opened, rows, sheet_films

from mavidh.inference.answer import Answer
from mavidh.inference.batch import Entry
from mavidh.inference.pipeline import Pipeline
from mavidh.inference.score_table import ScoreTable
from mavidh.review.preview import preview_of
from mavidh.review.sheet import Sheet

MARKUP = "</script><img src=x onerror=alert(1)><!--"


def test_the_sheet_holds_each_row_with_its_picture(score, ward):
    (ward / "broken.png").write_text("not a picture")
    score(ward, "--output", "scores.csv", "--report", "ward/sheet.html", status=1)
    films = sheet_films("ward/sheet.html")
    filled = [{name: cell for name, cell in row.items() if cell} for row in rows("scores.csv")]
    assert [film["cells"] for film in films] == filled
    broken, clear, _, severe = (film["preview"] for film in films)
    assert not broken and not clear["marked"] and severe["marked"] and clear["lungs"].count("M") == 2
    picture = cv2.imdecode(np.frombuffer(base64.b64decode(severe["picture"]), np.uint8), 0)
    film = cv2.resize(cv2.imread("ward/severe.png", 0), picture.shape)
    assert np.corrcoef(picture.flat, film.flat)[0, 1] > 0.98


def test_a_resumed_sheet_is_whole_and_its_films_are_not_scored_again(score, ward, monkeypatch):
    arguments = [ward, "--output", "scores.csv", "--report", "sheet.html"]
    score(*arguments)
    whole, scored, original = Path("sheet.html").read_text(), [], Pipeline.score
    monkeypatch.setattr(Pipeline, "score", lambda self, file: scored.append(file) or original(self, file))
    Path("sheet.html").write_text(whole[:-200])
    score(*arguments, "--resume")
    assert Path("sheet.html").read_text() == whole and scored == [ward / "severe.png"]
    Path("sheet.html").unlink()
    score(*arguments, "--resume")
    assert Path("sheet.html").read_text() == whole and len(rows("scores.csv")) == 3


def test_a_sheet_replaces_only_a_sheet(score, ward):
    score(ward, "--output", "scores.csv")
    before = Path("scores.csv").read_text()
    Path("mine.html").write_text("<h1>Mine</h1>")
    assert "not a page" in score(ward, "--output", "scores.csv", "--report", "mine.html", status=2).err
    assert (Path("mine.html").read_text(), Path("scores.csv").read_text()) == ("<h1>Mine</h1>", before)
    assert "of its own" in score(ward, "--output", "x", "--report", "x", status=2).err


@pytest.mark.slow
def test_a_sheet_of_5000_films_is_used_in_a_browser(pipeline, films, tmp_path):
    from playwright.sync_api import expect

    answers = list(pipeline.score_many(films))
    answers += [replace(answers[0], flagged=True, note="it looks mirrored")]
    answers += [Answer("refused", reason="a side view", file=films[1])]
    previews = [preview_of(answer, answer.file) for answer in answers]
    kinds = [3 if number == 4990 else 4 if number == 4000 else number % 3 for number in range(5000)]
    entries = [Entry(Path(f"{number}.png"), {"patient": f"p{number:04}"}) for number in range(5000)]
    entries[4990].cells["patient"] = MARKUP
    table, sheet = (
        ScoreTable(pipeline, entries, ["patient"]),
        Sheet(tmp_path / "s.html", pipeline, ["patient"]),
    )
    with table.open(tmp_path / "s.csv"), sheet.open([], more=5001):
        for entry, kind in zip(entries, kinds, strict=True):
            sheet.write(table.write(entry, answers[kind]), previews[kind])

    with opened(tmp_path / "s.html") as page:
        cards, dialog = page.locator(".card"), page.locator("dialog")
        expect(page.locator("#summary")).to_have_text("5000 films: 1 flagged, 1 refused.")
        expect(page.locator("#unfinished")).to_contain_text("5000 of 5001")
        assert cards.count() == 100
        assert page.locator(".card .file").all_inner_texts()[:3] == ["4990.png", "4000.png", "2.png"]
        cards.first.click()
        low, high = answers[0].interval("extent")
        for text in ("it looks mirrored", MARKUP, f"of 8 ({low:.1f} to {high:.1f})", pipeline.label):
            expect(dialog).to_contain_text(text)
        assert dialog.locator(".picture").count() == 2 and not page.locator("img").count()
        page.keyboard.press("ArrowRight")
        expect(dialog).to_contain_text("Refused: a side view")
        page.keyboard.press("Escape")
        page.select_option("#page", "49")
        expect(page.locator("#count")).to_have_text("4901 to 5000 of 5000")
        page.fill("#search", "P1234")
        assert page.locator(".card .file").all_inner_texts() == ["1234.png"]
        page.select_option("#show", "flagged")
        expect(page.locator("#count")).to_have_text("No film matches")
        page.set_viewport_size({"width": 380, "height": 700})
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
