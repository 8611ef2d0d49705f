"""Validation is judged against what was trained on, and every page gives one cross-validated AUROC."""

import re
from pathlib import Path

import pandas as pd
import pytest
from harness import QUICK_EVALUATION, cli
from sklearn.metrics import roc_auc_score

from mavidh.cli.hydra_app import CONF
from mavidh.data.cohort import Cohort
from mavidh.data.outcome import Outcome
from mavidh.evaluation.analyses.pairing import compare_scores
from mavidh.evaluation.tables import OUT_OF_FOLD, SCORES, parse_table
from mavidh.registry.checks import own_checks
from mavidh.registry.evidence import Evidence
from mavidh.registry.gate import Gate
from mavidh.registry.verdict import Verdict
from mavidh.tracking.runs import Run

AT_A_LEVEL = re.compile("validation.*(sensitivity|specificity|accuracy|brier|calibration)")


def table(phantoms, part):
    rows = pd.read_csv(phantoms / f"{part}.csv")
    return rows.assign(file=[phantoms / file for file in rows["file"]])


def evaluated(*settings):
    shown = cli("run", *settings, *QUICK_EVALUATION, "register=false").out
    return Run(re.search(r"run (\w{32})", shown)[1]), shown


def verdict(run):
    return Verdict(list(own_checks(Evidence.of(run), Gate.read(CONF / "gate", ["min_dice=null"]))))


def test_the_label_set_gives_the_validation_labels_too(new_project):
    run, shown = evaluated(*new_project, "labels=ratings")
    films = parse_table(run.read(SCORES))
    severe = films["brixia"] >= 9
    assert films["label"].eq(severe).all() and not severe.eq(films["went_icu"]).all()
    found = films["score"][severe] >= run.metrics["threshold"]
    assert run.metrics["validation/sensitivity"] == pytest.approx(found.mean())
    assert run.metrics["validation/groups/not_icu_median"] == films["score"][films["went_icu"] == 0].median()
    for text in (shown, run.read("report.html").decode()):
        assert "one outcome: a Brixia total of at least 9" in text


def test_against_another_outcome_only_the_ranking_is_reported(new_project, phantoms):
    rows = table(phantoms, "validation")
    rows.drop(columns=rows.filter(like="brixia").columns).to_csv("unrated.csv", index=False)
    run, shown = evaluated(*new_project, "labels=ratings", "data.validation.csv=unrated.csv")
    films, page = parse_table(run.read(SCORES)), run.read("report.html").decode()
    assert run.metrics["validation/auroc"] == pytest.approx(roc_auc_score(rows["label"], films["score"]))
    assert not list(filter(AT_A_LEVEL.match, run.metrics))
    assert "<th>sensitivity" not in page and not run.has("validation/confusion.png")
    for text in (shown, page):
        assert "validated on another (whether the patient was ever in intensive care)" in text
    assert not verdict(run).failures and "not what it was trained on" in str(verdict(run))


def test_a_label_set_may_read_a_column_that_only_training_has():
    films = Cohort("ward", pd.DataFrame({"label": [1, 0]})).films
    outcome = Outcome.of(films, lambda films: films["lab_crp"] > 100)
    assert not outcome.as_trained and outcome.labels.tolist() == [1, 0]


@pytest.mark.parametrize(("setting", "column"), [((), "label"), (("labels=icu",), "went_icu")])
def test_a_users_label_is_the_outcome_unless_they_choose_another(new_project, phantoms, setting, column):
    tables = {}
    for part in ("training", "validation"):
        rows = table(phantoms, part)
        tables[part] = rows.assign(went_icu=rows["label"], label=(rows["extent"] > 4).astype(int))
        assert not tables[part]["label"].equals(tables[part]["went_icu"])
        tables[part].to_csv(Path(f"{part}.csv"), index=False)
    own = ("data=table", "data.training.csv=training.csv", "data.validation.csv=validation.csv")
    masks = (f"masks.source.{folder}={phantoms / folder}" for folder in ("images", "masks"))
    demo = (each for each in new_project if not each.startswith("data.generate"))
    run, _ = evaluated(*demo, *own, *masks, *setting)
    for part, artifact in (("training", OUT_OF_FOLD), ("validation", SCORES)):
        assert parse_table(run.read(artifact))["label"].tolist() == tables[part][column].tolist()


def test_metric_card_gate_and_comparison_give_one_cross_validated_auroc(new_project):
    run, _ = evaluated(*new_project, "cv.repeats=3", "scorer=tree")
    films = parse_table(run.read(OUT_OF_FOLD))
    mean = sum(roc_auc_score(films["label"], films[f"score@{repeat}"]) for repeat in range(3)) / 3
    assert abs(roc_auc_score(films["label"], films["score"]) - mean) > 0.002
    assert run.metrics["cv/auroc"] == pytest.approx(mean)
    assert dict(compare_scores(films, films))["AUROC"].ours.value == pytest.approx(mean)
    assert f"<th>this model</th><td>{mean:.3f} " in run.read("report.html").decode()
    assert re.search(rf"cross-validated AUROC +at least \S+ +{mean:.3f} ", str(verdict(run)))
