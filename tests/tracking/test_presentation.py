"""What someone who opens MLflow finds there."""

import json
import re
from pathlib import Path

import mlflow
import pandas as pd
import pytest

from mavidh.sweeps.plots import explained_shares
from mavidh.tracking.descriptions import describe
from mavidh.tracking.runs import FIGURES, SEGMENTER_RUN, Run
from mavidh.tracking.store import NOTE, client
from mavidh.tracking.views import first_page


@pytest.fixture
def blank_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Run.create("ward", "first", config={}, tags={})


def test_a_run_shows_a_few_dozen_metrics_and_keeps_the_rest_in_a_table(project, demo_run):
    shown, figures = demo_run.logged_metrics, demo_run.metrics
    assert {"validation/auroc", "cv/brixia_spearman"} < shown.keys() and len(shown) < 72 < len(figures) / 3
    assert "cv/brixia/spearman" in figures.keys() - shown.keys()
    assert b"validation/brixia/mae_low," in demo_run.read(FIGURES)


def test_no_metric_keeps_an_older_value_than_the_tables(blank_run):
    blank_run.log_metrics({"ward/brier": 0.3})
    blank_run.log_figures({"ward/brier": 0.1, "ward/auroc": 0.7, "ward/lab_crp/spearman": 1 / 3})
    blank_run.log_figures({"ward/auroc": 0.8, "ward/undefined": float("nan")})
    assert blank_run.logged_metrics == {"ward/brier": 0.1, "ward/auroc": 0.8}
    assert blank_run.metrics == blank_run.logged_metrics | {"ward/lab_crp/spearman": 1 / 3}


def test_a_run_names_its_datasets_and_leads_to_its_card_and_parts(project, demo_run):
    stored = client().get_run(demo_run.id)
    datasets = {each.tags[0].value: each.dataset.digest for each in stored.inputs.dataset_inputs}
    assert datasets == {
        role: demo_run.tags[f"data.{role}_hash"] for role in ("training", "validation", "masks")
    }
    note = demo_run.tags[NOTE]
    assert note.startswith("**What it predicts.**") and f"{demo_run.id}/artifacts/report.html" in note
    assert "segmenter/test_dice" in Run(re.search(r"\[Segmenter\]\(.*?runs/(\w+)", note)[1]).tags[NOTE]
    assert demo_run.tags[SEGMENTER_RUN] in note


def test_a_version_is_described_and_linked_to_its_run_and_metrics(project, demo_run):
    version = client().get_model_version("mavidh-demo", "1")
    assert "**How well.**" in version.description and "/models/mavidh-demo-history" in version.description
    model = client().get_logged_model(version.source.removeprefix("models:/"))
    assert json.loads(model.tags["mlflow.modelVersions"]) == [{"name": "mavidh-demo", "version": 1}]
    assert {each.key: each.value for each in model.metrics}["cv/auroc"] == demo_run.metrics["cv/auroc"]
    assert len(client().get_metric_history(demo_run.id, "validation/auroc")) == 1

    descriptors = [file.read_text() for file in Path("mlruns").glob("*/models/*/artifacts/MLmodel")]
    assert len(descriptors) >= 2 and not any(re.search(r": /\w", text) for text in descriptors)
    (segmenter,) = {file.parent for file in Path("mlruns").glob("*-segmenter/models/*/artifacts/MLmodel")}
    assert mlflow.models.Model.load(str(segmenter)).get_input_schema().input_names() == ["film"]


def test_a_description_that_someone_has_edited_is_kept(blank_run):
    describe(blank_run, "fitted")
    describe(blank_run, "evaluated")
    assert blank_run.tags[NOTE] == "evaluated"
    blank_run.set_tags({NOTE: "evaluated, and the best so far"})
    describe(blank_run, "evaluated again")
    assert blank_run.tags[NOTE] == "evaluated, and the best so far"


def test_the_ui_opens_on_runs_before_any_is_evaluated(blank_run):
    experiment = client().get_run(blank_run.id).info.experiment_id
    assert first_page() == f"/#/experiments/{experiment}/runs?workflowType=machine_learning"


def test_an_option_that_only_does_worse_is_the_important_setting():
    settings = pd.DataFrame({"scorer": ["logistic"] * 6 + ["tree"] * 2, "C": [*"123456", None, None]})
    shares = explained_shares(settings, pd.Series([0.90, 0.91, 0.92, 0.93, 0.94, 0.95, 0.6, 0.62]))
    assert list(shares) == ["scorer", "C"] and shares["scorer"] > 0.95 and 0 < shares["C"] < 0.05
