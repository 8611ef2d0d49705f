import re
import shutil

import cv2
import numpy as np
import pandas as pd
import pytest
from harness import server

from mavidh.data.cohort import Cohort
from mavidh.data.phantoms import draw_phantom
from mavidh.evaluation.analyses import segmentation
from mavidh.evaluation.analyses.cases import disagreeing, lung_picture, timelines
from mavidh.evaluation.report.card import REPORT, Card, ReportSettings, ScoredCohort, write_report
from mavidh.evaluation.tables import OUT_OF_FOLD, SCORES, parse_table
from mavidh.tracking.store import client
from mavidh.tracking.views import first_page

MARKUP = "<script>$\\bad{{7*7}}$%"


@pytest.fixture
def scores(project, demo_run):
    return parse_table(demo_run.read(SCORES))


@pytest.fixture
def report(project, demo_run, pipeline, tmp_path):
    def report(films):
        films = films.assign(file="", picture=b"jpeg")
        card = Card(MARKUP, MARKUP, pipeline.manifest, [], data={"validation": (MARKUP, films)})
        cohorts, settings = {"validation": ScoredCohort(MARKUP, films)}, ReportSettings(100, 2, 5)
        metrics = write_report(tmp_path, card, cohorts, settings, parse_table(demo_run.read(OUT_OF_FOLD)))
        return metrics, (tmp_path / REPORT).read_text(encoding="utf-8")

    return report


def test_the_card_stands_alone_and_names_nobody(project, demo_run, scores):
    page = demo_run.read(REPORT).decode()
    text = re.sub(r'"data:image/[^"]*"', "", page)
    assert set(re.findall(r'(?:src|href)="([a-z]*)', page)) == {"data"}
    assert "not for diagnosis" in text and "drawn phantoms" in text and not re.search(r"\bnan\b", text)
    assert f"<b>{demo_run.metrics['validation/auroc']:.3f}</b>" in text
    assert text.count('class="timeline"') == scores["patient"].nunique()
    assert text.count('class="icu"') == scores.dropna(subset="icu_admission")["patient"].nunique()
    assert not any(name in text for name in [*scores["patient"], *scores["name"]])


def test_users_text_stays_text_and_odd_columns_do_no_harm(report, scores):
    refused = scores.index < 3
    films = scores.assign(score=scores["score"].mask(refused), reason=np.where(refused, MARKUP, ""))
    films = films.assign(
        **{f"lab_{MARKUP}": films["brixia"], f"peer_{MARKUP}": -films["score"], "lab_empty": np.nan},
        **{"subset_../ill": films["label"] == 1, "subset_none": False},
    )
    metrics, page = report(films)
    assert "<script" not in page and "&lt;script&gt;$\\bad{{7*7}}$%" in page
    assert all(re.fullmatch(r"[\w/-]+", name) for name in metrics)
    assert metrics["validation/refused"] == 3
    assert metrics["validation_-2e-2e-2fill/films"] == films["label"].sum()
    assert "validation_-2e-2e-2fill/auroc" not in metrics


def test_a_cohort_that_is_refused_whole_still_gets_its_report(report, scores):
    metrics, page = report(scores.assign(score=np.nan, reason="no lungs were found"))
    assert (metrics["validation/refusal_rate"], metrics["validation/auroc_refusals_as_errors"]) == (1, 0)
    assert "validation/auroc" not in metrics and "no lungs were found" in page


def test_cases_and_timelines_follow_the_dates():
    rows = [
        ("a", 0, 5, np.nan, np.nan, 0.9),
        ("a", 0, 6, np.nan, np.nan, 0.8),
        ("b", 1, 9, -6, 1, 0.3),
        ("b", 1, -20, 23, 30, 0.1),
        ("b", 1, 3, 0, 7, 0.2),
        ("c", 0, np.nan, np.nan, np.nan, 0.4),
    ]
    columns = ["patient", "label", "day", "icu_admission", "icu_release", "score"]
    films = Cohort("made", pd.DataFrame(rows, columns=columns)).films
    assert [each["score"].tolist() for each in disagreeing(films, 4).values()] == [[0.9, 0.4], [0.2]]
    stay, ward = timelines(films, 9)
    assert (stay.films["day"].tolist(), stay.admission, stay.release) == ([-20, 3, 9], 3, 10)
    assert list(stay.ticks) == [-20, -15, -10, -5, 0, 5, 10] and np.isnan(ward.admission)


def test_pictures_hide_what_is_burnt_in_beside_the_lungs(pipeline, films):
    lungs = pipeline.finder.find(films[1])
    before = lung_picture(lungs)
    lungs.film.pixels[lungs.weights == 0] = 255
    assert lung_picture(lungs) == before
    assert cv2.imdecode(np.frombuffer(before, np.uint8), cv2.IMREAD_GRAYSCALE).std() > 10


def test_a_segmenters_overlays_hide_what_is_burnt_in_beside_the_lungs(monkeypatch):
    phantom = draw_phantom(5, severity=0.4)
    monkeypatch.setattr(
        segmentation, "segment", lambda *_: (phantom.pixels, phantom.mask, phantom.mask | True)
    )
    figure = segmentation._overlays(None, pd.DataFrame({"name": ["a.png"], "dice": [0.5]}))
    shown = figure.axes[0].images[0].get_array()
    assert np.array_equal(shown[phantom.mask], phantom.pixels[phantom.mask])
    assert np.ptp(shown[~phantom.mask]) == 0


@pytest.mark.slow
def test_the_card_reads_inside_the_mlflow_ui(project, demo_run):
    from playwright.sync_api import expect, sync_playwright

    if not (chromium := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("Chromium is not installed")
    experiment = client().get_run(demo_run.id).info.experiment_id
    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
    with server("mavidh", "ui", ready="/health") as url, sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium, args=quiet).new_page()
        page.set_default_timeout(120_000)
        page.route(
            lambda address: address.startswith("http") and not address.startswith(url),
            lambda route: route.abort(),
        )
        page.goto(url + first_page())
        expect(page.get_by_role("columnheader", name="cv/auroc").first).to_be_visible(timeout=120_000)
        page.goto(f"{url}/#/experiments/{experiment}/runs/{demo_run.id}")
        page.goto(f"{url}/{page.get_by_role('link', name='Model card').get_attribute('href')}")
        card = page.frame_locator("iframe").first
        expect(card.locator(".tiles")).to_contain_text(
            f"{demo_run.metrics['validation/auroc']:.3f}", timeout=120_000
        )
        card.get_by_text("more patients").click()
        expect(card.locator(".timeline").last).to_be_visible()
        root = card.locator("html")
        assert root.evaluate("root => root.scrollWidth <= root.clientWidth")
        assert (
            root.evaluate(
                "async () => (await Promise.all([...document.images].map(each => each.decode()))).length"
            )
            > 20
        )
