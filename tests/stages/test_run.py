import io
import re
import sys

import pandas as pd
from harness import CANDIDATE, cli

import mavidh
from mavidh.tracking.runs import Run
from mavidh.tracking.store import client


def artifacts(run, folder=None):
    found = client().list_artifacts(run.id, folder)
    return {path for each in found for path in (artifacts(run, each.path) if each.is_dir else [each.path])}


def test_the_demo_learns_and_is_recorded(project, demo_run):
    assert demo_run.metrics["segmenter/test_dice"] > 0.9
    assert demo_run.metrics["validation/auroc"] > 0.8
    assert {"data.training_hash", "data.validation_hash", "data.masks_hash"} <= set(demo_run.tags)
    parameters = client().get_run(demo_run.id).data.params
    assert (parameters["seed"], parameters["scorer"]) == ("0", "logistic")
    assert {"config.json", "preprocessing.png", "validation/groups.png"} <= artifacts(demo_run)


def test_the_segmenter_has_its_own_run_and_version(project, demo_run):
    run = Run(demo_run.tags["mavidh.segmenter_run"])
    assert list(run.history("segmenter/validation_iou")) == list(
        range(1, run.config()["segmenter"]["epochs"] + 1)
    )
    assert {"learning_curves.png", "best_overlays.png", "worst_overlays.png"} <= artifacts(run)
    splits = pd.read_csv(io.BytesIO(run.read("splits.csv")))
    assert set(splits["split"]) == {"train", "validation", "test"}
    assert splits.groupby("patient")["split"].nunique().max() == 1 < splits["patient"].value_counts().max()
    assert client().get_model_version("mavidh-demo-segmenter", "1").run_id == run.id


def test_a_version_has_its_signature_and_example(project, monkeypatch):
    from mlflow import pyfunc

    # MLflow puts the packed code first on the path, where later tests' child processes would find it.
    monkeypatch.setattr("sys.path", [*sys.path])
    model = pyfunc.load_model(client().get_model_version_download_uri("mavidh-demo", "1"))
    assert model.metadata.signature.inputs.input_names() == ["image"]
    assert model.predict(model.input_example)["status"].tolist() == ["ok"]


def test_the_stages_one_by_one_give_what_run_gives(new_project, pipeline, films):
    for stage in ("prepare", "train-segmenter", "extract"):
        cli(stage, *new_project)
    run = Run(re.search(r"run (\w{32})", cli("fit", *new_project).out)[1])
    assert "validation/auroc" not in run.metrics
    cli("evaluate", *new_project)
    assert "validation/auroc" in run.metrics
    assert "version 1" in cli("register", run.id).out
    assert mavidh.load(CANDIDATE).score(films[1]) == pipeline.score(films[1])
    assert mavidh.load(f"runs:/{run.id}").score(films[1]) == pipeline.score(films[1])
    assert len(client().search_model_versions("name = 'mavidh-demo-segmenter'")) == 1


def test_the_papers_preprocessing_runs_on_unlearnt_features(new_project, films):
    cli("run", *new_project, "preprocess=paper", "findings=extracted")
    answer = mavidh.load(CANDIDATE).score(films[2])
    assert answer.status == "ok" and "right_upper_brightness" in answer.findings
