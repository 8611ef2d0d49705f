import subprocess
import sys

import cv2
import numpy as np
import pytest
from harness import CANDIDATE
from PIL import Image

from mavidh.data.phantoms import draw_phantom


def test_scores_and_findings_rise_with_severity(pipeline, films):
    answers = list(pipeline.score_many(films))
    assert answers == [pipeline.score(file) for file in films]
    assert answers[0].score < answers[1].score < answers[2].score
    assert answers[0].findings["extent"] < answers[2].findings["extent"] <= 8


def test_contributions_add_up_to_the_change_in_log_odds(pipeline, films):
    first, second = (pipeline.score(file) for file in films[:2])
    odds = [np.log(each.score / (1 - each.score)) for each in (first, second)]
    change = sum(second.contributions.values()) - sum(first.contributions.values())
    assert change == pytest.approx(odds[1] - odds[0], abs=0.02)


def test_a_marker_in_the_corner_hardly_moves_the_score(pipeline):
    pixels = draw_phantom(3, severity=0.5, size=512).pixels
    marked = cv2.putText(pixels.copy(), "AP SUPINE", (8, 24), cv2.FONT_HERSHEY_SIMPLEX, 0.7, 255, 2)
    assert pipeline.score(marked).score == pytest.approx(pipeline.score(pixels).score, abs=0.03)


def test_scoring_imports_no_training_library(project, films):
    program = f"""
import sys, mavidh
assert mavidh.load({CANDIDATE!r}).score({str(films[0])!r}).status == "ok"
print(sorted({{"torch", "sklearn", "hydra", "matplotlib"}} & set(sys.modules)))"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "[]"


def test_a_folder_and_a_pil_image_are_scored(pipeline, films):
    answers = list(pipeline.score_many(str(films[0].parent)))
    assert [each.file for each in answers] == films
    assert answers == [pipeline.score(Image.open(film)) for film in films]
    with pytest.raises(TypeError, match="takes one"):
        pipeline.score_many(films[0].read_bytes())
