"""Each part is trained or taken, and is trained again only when it must be."""

import shutil

import pandas as pd
import pytest
from harness import CANDIDATE, QUICK_EVALUATION, SMALL_DEMO, cli, run_of

import mavidh
from mavidh.evaluation.tables import parse_table
from mavidh.tracking.runs import Run
from mavidh.tracking.store import client

pytestmark = pytest.mark.usefixtures("no_training")


class Retrained(BaseException):
    pass


@pytest.fixture
def demo(trained_project):
    return (*SMALL_DEMO, f"cache_dir={trained_project / 'outputs'}", *QUICK_EVALUATION)


def manifest(run):
    return mavidh.load(f"runs:/{run.id}").manifest


def test_a_registered_segmenter_needs_no_masks(demo):
    settings = [setting for setting in demo if not setting.startswith("segmenter.")]
    taken = ("take.segmenter=mavidh-demo-segmenter/1", f"take.screen={CANDIDATE}", "extractor.size=96")
    run, source = run_of(cli("run", *settings, *taken)), mavidh.load("models:/mavidh-demo/1").manifest
    ours = manifest(run)
    assert ours.files["segmenter.onnx"] == source.files["segmenter.onnx"]
    assert ours.files["extractor.onnx"] != source.files["extractor.onnx"]
    assert [part.taken_from for part in ours.parts.values()] == [
        "mavidh-demo/1",
        "mavidh-demo-segmenter/1",
        "",
        "",
    ]
    assert "data.masks" not in run.tags
    cli("promote", "2")  # its Dice came with it


def test_a_severity_model_is_taken_whole_and_only_with_its_features(demo, films):
    run = run_of(cli("run", *demo, "take.features=1", "take.severity=1", "labels=ratings"))
    assert "Brixia" not in run.tags["mavidh.validation_outcome"]  # it keeps the outcome that it learnt
    assert mavidh.load(f"runs:/{run.id}").score(films[1]) == mavidh.load("models:/mavidh-demo/1").score(
        films[1]
    )
    cli("promote", "2")
    assert "give take.features the same model" in cli("run", *demo, "take.severity=1", status=2).err


def test_another_validation_cohort_retrains_a_part_only_if_that_learnt_from_it(
    demo, table, phantoms, monkeypatch
):
    source = mavidh.load(CANDIDATE).manifest
    segmenter = Run(client().get_model_version("mavidh-demo-segmenter", "1").run_id)
    splits = parse_table(segmenter.read("splits.csv"))
    rows = pd.read_csv(table("ward.csv", "label", rows=slice(40)))
    run = run_of(cli("fit", *demo, "data.validation.csv=ward.csv"))
    assert manifest(run).files["screen.onnx"] == source.files["screen.onnx"]
    assert run.tags["mavidh.segmenter_run"] == segmenter.id

    def train_segmenter_with(split):
        film = splits["name"][splits["split"] == split].iloc[0]
        rows.loc[40] = shutil.copy(phantoms / "images" / film, f"{split}.png"), "someone", 1
        rows.to_csv("ward.csv", index=False)
        public = "data.validation._target_=held_out_table.load"
        return cli("train-segmenter", *demo, "data.validation.csv=ward.csv", public, "register=false")

    def retrain(*_, **__):
        raise Retrained

    monkeypatch.setattr("mavidh.stages.segmenter._train", retrain)
    assert "left out of masks" in train_segmenter_with("test").out
    with pytest.raises(Retrained):
        train_segmenter_with("train")
