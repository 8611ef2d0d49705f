"""An answer as a picture, and a batch as a DataFrame."""

import io
from dataclasses import replace

import cv2
import numpy as np
import pandas as pd
import pytest
from harness import CANDIDATE, cli
from PIL import Image

import mavidh
from mavidh.errors import MavidhError
from mavidh.inference.explanation import ORANGE, SIDE
from mavidh.inference.opacity import OpacityMap
from mavidh.tasks.scale import Scale


@pytest.fixture
def words(monkeypatch):
    """Draws an answer, and gives each text that it wrote, with its x."""

    def of(answer):
        written = []
        monkeypatch.setattr(cv2, "putText", lambda picture, text, place, *_: written.append((text, place[0])))
        answer.draw()
        return written

    return of


def test_the_map_is_outlined_beside_the_plain_film_and_hides_nothing(pipeline, films):
    answer = pipeline.score(films[1])
    coarse = np.zeros((14, 14), np.float32)
    coarse[7:, :7] = 1  # the base of the patient's right lung
    answer = replace(answer, opacity=OpacityMap(answer.lungs, coarse))
    plain, outlined = np.hsplit(np.asarray(answer.draw())[:SIDE], 2)
    assert (plain == plain[..., :1]).all()
    assert (
        np.corrcoef(plain[..., 0].flat, cv2.resize(cv2.imread(films[1], 0), (SIDE, SIDE)).flat)[0, 1] > 0.98
    )
    opaque = (cv2.resize(answer.opacity.on_film(), (SIDE, SIDE)) > 0.5).astype(np.uint8)
    within, around = (change(opaque, np.ones((13, 13))) > 0 for change in (cv2.erode, cv2.dilate))
    line = (outlined == ORANGE[::-1]).all(-1)
    assert line.sum() > 300 and not (line & ~(around & ~within)).any()
    assert within.sum() > 3000 and (outlined[within] == plain[within]).all()


def test_the_picture_names_sides_scales_intervals_model_and_flag(pipeline, films, words):
    answer = replace(pipeline.score(films[1]), flagged=True, note="the mask is implausible; " * 12 + "end")
    written = words(answer)
    assert [(text, x < SIDE / 2) for text, x in written if text in ("R", "L")] == [
        ("R", True),
        ("L", False),
    ] * 2
    text = " ".join(text for text, _ in written)
    assert f"Flagged for review: {answer.note}" in text and "mavidh-demo/1" in text
    for scale in pipeline.manifest.scales:
        total, (low, high) = answer.ratings[scale.name], answer.interval(scale.name)
        assert f"{scale.title} {total:.1f} ({low:.1f} to {high:.1f}) 0 {scale.total_range[1]:g}" in text


def test_the_picture_says_what_an_older_model_lacks(pipeline, films, words):
    answer = replace(pipeline.score(films[1]), intervals={})
    answer = replace(answer, manifest=replace(pipeline.manifest, margins={}))
    assert all(lack in str(words(answer)) for lack in ("no intervals", "no map of opacity"))
    bare = replace(answer, ratings={}, manifest=replace(answer.manifest, scales=[], head_columns=[]))
    assert "gives no ratings" in str(words(bare))


def test_a_notebook_is_given_the_picture_of_the_command(project, pipeline, films, tmp_path):
    cli("score", films[2], "--model", CANDIDATE, "--explain", tmp_path)
    shown = Image.open(io.BytesIO(pipeline.score(films[2])._repr_png_()))
    assert np.array_equal(shown, Image.open(tmp_path / f"{films[2].name}.png"))
    refused = pipeline.score(b"not a picture")
    assert refused._repr_png_() is None and refused.reason in repr(refused)
    with pytest.raises(MavidhError, match="not an image"):
        refused.draw()


def test_a_batch_becomes_the_table_of_the_command(project, pipeline, films, tmp_path):
    (broken := tmp_path / "broken.png").write_text("not a picture")
    frame = mavidh.to_frame(pipeline.score_many([broken, *films]))
    written = pd.read_csv(io.StringIO(cli("score", broken, *films, "--model", CANDIDATE, status=1).out))
    assert list(frame) == list(written) and frame["flagged"].tolist() == [False] * 4
    numbers = frame.select_dtypes(float)
    assert "extent_low" in numbers
    pd.testing.assert_frame_equal(numbers, written[numbers.columns], atol=1e-7)
    texts = frame.select_dtypes(str)
    assert texts.to_dict() == written[texts.columns].astype(str).fillna("").to_dict()
    assert mavidh.to_frame([pipeline.score(broken)]).dtypes.equals(frame.dtypes)
    assert mavidh.to_frame([]).empty


def test_ordered_classes_are_an_ordered_category(pipeline, films):
    scales = [Scale.read("severity")]
    manifest = replace(pipeline.manifest, findings=[], head_columns=[], scales=scales, margins={})
    answer = replace(pipeline.score(films[0]), manifest=manifest, ratings={"severity": 1.2})
    column = mavidh.to_frame([answer])["severity"]
    assert column[0] == "moderate" and (column > "mild").all()
