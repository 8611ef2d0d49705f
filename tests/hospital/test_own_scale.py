"""Training on one table, on a hospital's own scale, from a model's parts."""

import io
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
import pytest
from harness import CANDIDATE, QUICK_EVALUATION, cli, run_of

import mavidh
from mavidh.evaluation.tables import OUT_OF_FOLD, SCORES, parse_table
from mavidh.tracking.runs import SWEEP, Run
from mavidh.tracking.store import client, experiment_id

pytestmark = pytest.mark.usefixtures("no_training")

WARD = ("data=table", "data.csv=ward.csv", f"start_from={CANDIDATE}", "name=ward", "cv.repeats=1")


def train(*settings):
    return run_of(cli("run", *WARD, *QUICK_EVALUATION, *settings))


def scores(*arguments):
    return pd.read_csv(io.StringIO(cli("score", *arguments, "--model", "models:/ward@candidate").out))


def test_one_table_of_totals_gives_a_model_that_rates_and_passes_its_gate(table, films):
    table("ward.csv", "date", "mrale")
    run = run_of(cli("run", *WARD, "task=mrale"))
    training, validation = (parse_table(run.read(name)) for name in (OUT_OF_FOLD, SCORES))
    assert not set(training["patient"]) & set(validation["patient"]) and validation["patient"].nunique() == 7
    metrics, errors = run.metrics, validation["predicted_mrale"] - validation["mrale"]
    assert metrics["validation/mrale/mae"] == pytest.approx(errors.abs().mean()) and errors.abs().mean() < 2.5
    assert metrics["validation/mrale/pearson"] > 0.9 and metrics["validation/mrale/kappa"] > 0.8
    assert not [name for name in metrics if "auroc" in name]

    rows = scores(*films, "--explain", "explained")
    assert rows["mrale"].is_monotonic_increasing and rows["mrale"][0] < 4 and rows["mrale"][2] > 16
    assert cv2.imread(f"explained/{films[2].name}.png").shape[1:] == (1280, 3)
    source, ward = mavidh.load(CANDIDATE).manifest, mavidh.load("models:/ward/1").manifest
    for graph in ("segmenter.onnx", "screen.onnx", "extractor.onnx"):
        assert ward.files[graph] == source.files[graph]
    verdict = cli("promote", "--model", "ward").out
    assert "validation Pearson" in verdict and "AUROC" not in verdict


def test_a_scale_is_one_file_and_may_have_readers_and_gaps(table, site_films, films):
    Path("haze.yaml").write_text("low: 1\nhigh: 10\nregions: {right: right, left: left}\nadds_up: mean")
    sides = {"haze_right": "^brixia_[abc]$", "haze_left": "^brixia_[def]$"}
    rows = pd.read_csv(table("ward.csv")).assign(
        **{name: 1 + site_films.filter(regex=zones).sum(axis=1) for name, zones in sides.items()}
    )
    second = rows.assign(reader="second", haze_left=(rows["haze_left"] + 1).clip(upper=10))
    rows.loc[::9, list(sides)] = np.nan
    pd.concat([rows.assign(reader="first"), second[::2]]).to_csv("ward.csv", index=False)
    run = train("task=haze.yaml")
    assert run.metrics["validation/haze/pearson"] > 0.9
    assert run.metrics["validation/haze/readers/mae"] == pytest.approx(0.5, abs=0.1)

    Path("haze.yaml").unlink()  # the run and the bundle hold the scale
    rated = scores(*films)
    assert rated["haze"].to_numpy() == pytest.approx(rated[list(sides)].mean(axis=1), abs=1e-3)
    again = cli("rerun", run.id).out.split()[1]
    assert "MAE, haze" in cli("compare", run.id, again).out


def test_ordered_classes_are_answered_by_name_and_gated_by_kappa(table, films):
    table("ward.csv", "severity")
    assert train("task=severity").metrics["validation/severity/kappa"] > 0.7
    assert scores(*films)["severity"][::2].tolist() == ["mild", "severe"]
    assert "validation kappa" in cli("promote", "--model", "ward").out


def test_shuffled_ratings_fail_the_gate(table, site_films):
    table("ward.csv", mrale=np.random.default_rng(0).permutation(site_films["mrale"]))
    train("task=mrale")
    assert "FAIL  cross-validated Pearson" in cli("promote", "--model", "ward", status=1).out


def test_a_sweep_of_a_rating_task_looks_for_the_least_error(table):
    table("ward.csv", "mrale")
    shown = cli("fit", *WARD, "task=mrale", "-m", "findings.penalty=1000,0.003").out
    runs = [Run(found.info.run_id) for found in client().search_runs([experiment_id("ward")])]
    best, worst = sorted(
        (run for run in runs if SWEEP not in run.tags), key=lambda run: run.metrics["cv/mrale_mae"]
    )
    assert best.config()["findings"]["penalty"] == 0.003
    assert best.metrics["cv/mrale_mae"] < worst.metrics["cv/mrale_mae"] - 1 and "cv/mrale_mae" in shown
    assert shown.endswith(f"mavidh run {' '.join(WARD)} task=mrale findings.penalty=0.003\n")


def test_a_run_learns_from_and_reports_on_several_cohorts(table, site_films):
    patients = site_films["patient"].factorize()[0]
    table("ward.csv", "mrale", rows=patients < 14)
    table("clinic.csv", "extent", rows=(patients >= 14) & (patients < 22))
    table("other.csv", "mrale", "extent", "label", rows=patients >= 22)
    run = train("task=mrale", "+data.also_train.clinic=clinic.csv", "+data.also_report.other=other.csv")
    assert min(run.metrics[f"other/{name}"] for name in ("mrale/pearson", "extent/pearson", "auroc")) > 0.8
    assert "other/mae" in cli("promote", "--model", "ward", "--dry-run", "gate.other/mae.max=4").out


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        (["task=rale"], "rale"),
        (["task=mrale", "scorer=tree"], "a rating task has no classifier"),
        (["task=mrale", "segmenter.epochs=3"], "that part is taken from models:/mavidh-demo/1"),
        (["task=mrale", "findings=extracted"], "learn no ratings"),
        (["task=absent.yaml"], "There is no scale absent.yaml"),
        (["task=mrale", "start_from=7"], "7 is no version"),
    ],
)
def test_a_mistake_is_named(table, settings, cause):
    table("ward.csv", "mrale", rows=slice(60))
    assert cause in cli("run", *WARD, *settings, status=2).err
