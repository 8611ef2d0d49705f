"""The floors are well under the published figures: they catch a broken step, not a worse recipe."""

import cv2
import numpy as np
import pytest
from harness import QUICK_EVALUATION, cli, model_server, post_files, run_of

from mavidh.tracking.runs import Run

pytestmark = pytest.mark.real_data


@pytest.fixture(autouse=True)
def _in_project(real_project, monkeypatch):
    monkeypatch.chdir(real_project)


@pytest.fixture
def hannover(data_dir):
    return sorted((data_dir / "hannover" / "png").iterdir())


def test_the_study_finds_lungs_and_agrees_with_radiologists(real_pipeline):
    metrics = Run(real_pipeline.manifest.lineage["run"]).metrics
    assert metrics["segmenter/test_dice"] > 0.935
    assert metrics["cv/brixia_spearman"] > 0.82
    assert metrics["cv/extent_mae"] < 1.1
    assert metrics["validation/auroc"] > 0.72
    assert metrics["data/dropped"] >= 104


def test_the_server_scores_a_radiograph_as_python_does(real_pipeline, hannover):
    with model_server("models:/mavidh/1") as url:
        (record,) = post_files(url, hannover[0])
    assert record["score"] == pytest.approx(real_pipeline.score(hannover[0]).score, abs=1e-6)


@pytest.mark.parametrize("ink", [0, 255])
def test_lettering_in_a_corner_hardly_moves_a_score(real_pipeline, hannover, ink):
    moves = []
    for file in hannover[::5]:
        film = cv2.imread(str(file), cv2.IMREAD_GRAYSCALE)
        marked, side = film.copy(), len(film)
        cv2.putText(marked, "L", (side - side // 10, side // 10), 0, side / 400, ink, side // 150)
        cv2.putText(marked, "AP PORTABLE ICU", (side // 50, side - side // 40), 0, side / 900, ink, 2)
        before, after = real_pipeline.score_many([film, marked])
        assert after.status == before.status, file.name
        if before.status == "ok":
            moves.append(abs(after.score - before.score))
    assert len(moves) >= 45 and np.median(moves) < 0.01 and max(moves) < 0.03


def test_the_stretch_leaves_the_lungs_their_grey_levels(real_pipeline, hannover):
    for file, answer in zip(hannover, real_pipeline.score_many(hannover), strict=True):
        if answer.lungs:
            lungs, film = answer.lungs.weights > 0.5, answer.lungs.film
            stored = film.from_picture(cv2.imread(str(file), cv2.IMREAD_GRAYSCALE).astype(np.float32))
            erased = (film.pixels == 0) & (stored > np.percentile(stored, 1) + 1)
            assert erased[lungs].mean() < 0.01, file.name


def test_a_large_jpeg_scores_as_its_decoded_array(real_pipeline, data_dir):
    if not (files := sorted(data_dir.glob("full-size/*.jpg"))):
        pytest.skip("the data has no full-size films")
    for file, answer in zip(files, real_pipeline.score_many(files), strict=True):
        decoded = real_pipeline.score(cv2.imread(str(file), cv2.IMREAD_GRAYSCALE))
        assert answer.score == pytest.approx(decoded.score, abs=0.005)


def test_the_gate_passes_the_study_and_stops_shuffled_and_worse_models(short_study):
    cli("run", *short_study, *QUICK_EVALUATION, "labels._target_=shuffled_labels.by_patient")
    assert "FAIL" in cli("promote", "2", status=1).out
    cli("promote", "1")
    cli("run", *short_study, *QUICK_EVALUATION, "scorer=tree", "scorer.max_depth=1")
    assert "FAIL" in cli("promote", "3", status=1).out


def test_a_briefly_fine_tuned_network_rates_ralos_test_patients(short_study):
    parts = "take.segmenter=mavidh/1", "take.screen=mavidh/1"
    brief = (
        "network=resnet",
        "~masks",
        "network.epochs=2",
        "network.backbone.size=128",
        "register=false",
    )
    metrics = run_of(cli("run", *short_study[:2], *parts, *brief, *QUICK_EVALUATION)).metrics
    assert metrics["ralo/extent/films"] > 480 and metrics["validation/extent/films"] == 137
    assert metrics["ralo/extent/readers/mae"] == pytest.approx(0.78, abs=0.02)
    assert metrics["ralo/extent/peer_bsnet/pearson"] == pytest.approx(0.76, abs=0.02)
    assert metrics["ralo/extent/pearson"] > 0.72 and metrics["validation/extent/spearman"] > 0.8
