import re
from pathlib import Path

import pandas as pd
import pytest
from harness import SMALL_DEMO, cli, run_of
from sklearn.metrics import roc_auc_score

from mavidh.evaluation.tables import SCORES, parse_table
from mavidh.inference.lungs import LungFinder


def test_what_is_evaluated_is_what_is_served(project, demo_run, pipeline, phantoms):
    scores, metrics = parse_table(demo_run.read(SCORES)), demo_run.metrics
    answers = list(pipeline.score_many(phantoms / name for name in scores["name"][:8]))
    assert scores["score"][:8].tolist() == [each.score for each in answers]
    assert scores["predicted_extent"][:8].tolist() == [each.findings["extent"] for each in answers]
    assert {"digest", "status", "reason", "patient", "icu_release"} <= set(scores) and "file" not in scores

    bedside = scores[scores["projection"] == "AP"]
    assert metrics["validation/auroc"] == pytest.approx(roc_auc_score(scores["label"], scores["score"]))
    assert metrics["validation/ap_films/auroc"] == pytest.approx(
        roc_auc_score(bedside["label"], bedside["score"])
    )
    assert metrics["validation/auroc_low"] < metrics["validation/auroc"] <= metrics["validation/auroc_high"]
    assert metrics["validation/groups/not_icu_median"] == scores["score"][scores["label"] == 0].median()
    assert metrics["validation/trend/follows"] == 1


def test_controls_cannot_see_the_phantoms_disease(project, demo_run):
    metrics = demo_run.metrics
    assert metrics["cv/brixia/spearman"] == pytest.approx(metrics["cv/brixia_spearman"])
    for view in ("blacked_out", "silhouette"):
        assert metrics[f"cv/brixia/control_{view}/spearman_difference_low"] > 0
        assert metrics[f"validation/control_{view}/auroc"] < metrics["validation/auroc"]


def test_another_scorer_and_a_comparator_cost_no_second_look_at_a_film(new_project, phantoms, monkeypatch):
    table = pd.read_csv(phantoms / "validation.csv")
    table.assign(score=table["label"])[::2].to_csv("oracle.csv")
    settings = (*new_project, "scorer.C=0.01", "+evaluation.comparators.oracle=oracle.csv")
    run = run_of(cli("fit", *settings))
    monkeypatch.setattr(LungFinder, "find", None)
    cli("evaluate", run.id)
    assert run.metrics["validation/peer_oracle/auroc"] == 1
    assert parse_table(run.read(SCORES))["peer_oracle"].count() == len(table[::2])
    assert b"scored 1 recipe on" in run.read("report.html")


def test_a_cohort_with_only_files_patients_and_labels(new_project, phantoms):
    for part in ("training", "validation"):
        table = pd.read_csv(phantoms / f"{part}.csv")[["file", "patient", "label"]]
        table.assign(file=[phantoms / each for each in table["file"]]).to_csv(f"{part}.csv", index=False)
    tables = ("data.training.csv=training.csv", "data.validation.csv=validation.csv")
    run = run_of(cli("run", *new_project, *tables, "register=false", "evaluation.controls=[]"))
    assert (
        run.metrics["validation/groups/label_yes_median"] > run.metrics["validation/groups/label_no_median"]
    )
    assert not any(re.search("trend|ap_films|control_|brixia", name) for name in run.metrics)
    page = run.read("report.html").decode()
    assert "Scores by label" in page and "Timelines" not in page

    Path("validation.csv").write_text(Path("validation.csv").read_text().replace(",1\n", ",0\n", 1))
    assert "The data has changed" in cli("evaluate", run.id, status=2).err


@pytest.mark.parametrize(
    ("setting", "cause"),
    [
        ("evaluation.resamples=0", "evaluation.resamples must be"),
        ("evaluation.controls=[heart]", "blacked_out,silhouette"),
        ("evaluation.densenet_weights=absent.pt", "absent.pt, which is not a file"),
        ("+evaluation.comparators.x=absent.csv", "Cannot read the table absent.csv"),
    ],
)
def test_a_bad_setting_is_one_line(project, setting, cause):
    assert cause in cli("evaluate", *SMALL_DEMO, setting, status=2).err
