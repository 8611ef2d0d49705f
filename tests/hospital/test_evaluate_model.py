"""`mavidh evaluate MODEL --cohort TABLE`."""

import shutil
from pathlib import Path

import cv2
import pandas as pd
import pytest
from harness import CANDIDATE, cli, run_of
from sklearn.metrics import roc_auc_score

import mavidh
from mavidh.evaluation.tables import parse_table
from mavidh.serving.locate import model_folder

pytestmark = pytest.mark.usefixtures("no_training")


def test_each_cohort_is_judged_on_what_it_has_and_becomes_evidence(table, site_films):
    table("ward.csv", "label", rows=slice(60))
    table("Clinic 2.csv", "extent", "mrale", rows=slice(60, None))
    result = cli("evaluate", "candidate", "--cohort", "ward.csv", "--cohort", "Clinic 2.csv")
    run, answers = run_of(result), list(mavidh.load(CANDIDATE).score_many(site_films["file"]))
    metrics, scores = run.metrics, [answer.score for answer in answers]
    errors = (site_films["extent"] - [answer.ratings["extent"] for answer in answers]).abs()
    assert metrics["ward/auroc"] == pytest.approx(roc_auc_score(site_films["label"][:60], scores[:60]))
    assert metrics["Clinic-2/extent/mae"] == pytest.approx(errors[60:].mean())
    assert metrics["Clinic-2/mrale/spearman"] > 0.8 and "Clinic-2/auroc" not in metrics
    assert "limit of agreement" in run.read("report.html").decode() and "warning" not in result.err

    assert "ward/auroc" in cli("promote", "1", "--dry-run", "gate.ward/auroc.min=0.7").out
    failed = cli("promote", "1", "gate.Clinic-2/extent/mae.max=0.01", status=1).out
    assert "failed the gate: Clinic-2/extent/mae." in failed


def test_a_folder_is_evaluated_with_no_store(table, tmp_path, monkeypatch):
    with model_folder(CANDIDATE) as folder:
        shutil.copytree(folder, tmp_path / "elsewhere/model")
    monkeypatch.chdir(tmp_path / "elsewhere")
    pd.read_csv(table("ward.csv", "label", rows=slice(30))).rename(columns={"patient": "MRN"}).to_csv(
        "ward.csv"
    )
    result = cli("evaluate", "model", "--cohort", "ward.csv", "--column", "patient=MRN", "--steadiness", "0")
    assert "ward/steadiness/worst" not in run_of(result).metrics
    assert run_of(result).metrics["ward/auroc"] > 0.8 and "evidence" not in result.out


def test_pictures_that_the_model_learnt_from_are_named_and_stop_the_gate(table, phantoms):
    learnt = pd.read_csv(phantoms / "training.csv").iloc[0]
    cv2.imwrite("copy.jpg", cv2.resize(cv2.imread(str(phantoms / learnt["file"])), (300, 300)))
    rows = pd.read_csv(table("ward.csv", "label", rows=slice(30)))
    rows.loc[len(rows)] = "copy.jpg", "someone", 1
    rows.to_csv("ward.csv", index=False)
    result = cli("evaluate", "1", "--cohort", "ward.csv")
    assert "has learnt from 1 of the 31 films of ward" in result.err and "copy.jpg" in result.err
    run = run_of(result)
    assert parse_table(run.read("ward/scores.csv"))["learnt"].fillna("").ne("").tolist() == [False] * 30 + [
        True
    ]
    assert run.metrics["ward_unseen/films"] == 30
    assert "failed the gate: no leak" in cli("promote", "1", "gate.ward/auroc.min=0.5", status=1).out


def test_a_scale_of_the_users_own_is_read_only_when_named(table, site_films):
    table("ward.csv", rows=slice(30), haze=site_films["extent"] * 10)
    assert "haze" in cli("evaluate", "1", "--cohort", "ward.csv").out
    Path("haze.yaml").write_text("high: 80")
    run = run_of(cli("evaluate", "1", "--cohort", "ward.csv", "--scale", "haze.yaml"))
    assert run.metrics["ward/haze/spearman"] > 0.7


def test_an_unusable_film_stops_it_unless_that_is_to_be_left_out(table):
    with table("ward.csv", "label", rows=slice(30)).open("a") as rows:
        rows.write("absent.png,someone,1\n")
    assert "add --skip-unusable" in cli("evaluate", "1", "--cohort", "ward.csv", status=2).err
    assert "left out of ward: 1 film" in cli("evaluate", "1", "--cohort", "ward.csv", "--skip-unusable").out


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["9", "--cohort", "ward.csv"], "9 is no version"),
        (["1", "--cohort", "absent.csv"], "absent.csv"),
        (["1", "--cohort", "cv=ward.csv"], "not cv"),
        (["1", "--cohort", "ward.csv", "--cohort", "ward.csv"], "Two cohorts would be called ward"),
        (["1", "--cohort", "ward.csv", "--column", "MRN"], "OURS=YOURS"),
    ],
)
def test_a_mistake_is_named(table, arguments, cause):
    table("ward.csv", "label", rows=slice(8))
    assert cause in cli("evaluate", *arguments, status=2).err
