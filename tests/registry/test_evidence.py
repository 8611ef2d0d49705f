"""The gate on several cohorts and on rating tasks, with simulated answers logged to a real store."""

import re
import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from harness import cli

from mavidh.cli import registry as commands
from mavidh.cli.hydra_app import CONF
from mavidh.errors import MavidhError
from mavidh.evaluation.metrics.intervals import Interval, resample
from mavidh.evaluation.metrics.statistics import kappa, mae, pearson
from mavidh.evaluation.tables import OUT_OF_FOLD, write_table
from mavidh.registry import promotion
from mavidh.registry.checks import own_checks
from mavidh.registry.evidence import TASK, TASK_KIND, Evidence, add_evidence, cohort_runs, versions_of
from mavidh.registry.gate import Gate
from mavidh.registry.history import PROMOTED, History
from mavidh.registry.verdict import Verdict
from mavidh.registry.versions import ensure_model, find_version, register_pipeline
from mavidh.serving.sqlite_store import create_database
from mavidh.tasks.scale import built_in_scales
from mavidh.tasks.task import Task
from mavidh.tracking.runs import Run
from mavidh.tracking.store import client

NAME = "site"
SPLIT_TABLE = {"training": {"_target_": "table", "csv": "all films.csv"}, "validation": None}
RATINGS = ("brixia", "severity")


def scored(task, source, *, error=1.0, shuffled=False, seed=0):
    """100 films of 50 patients. `source` fixes the films and their truth, and the rest the answers.

    With an `error` of 1, Pearson's r is about 0.8, the MAE 0.13 of Brixia's range, and kappa 0.7.
    """
    truth = np.random.default_rng(list(source.encode())).beta(1.2, 1.2, 100)
    rng = np.random.default_rng([seed, *source.encode()])
    score = (0.5 + 0.75 * (truth - 0.5) + rng.normal(0, 0.15 * error, 100)).clip(0, 1)
    films = pd.DataFrame(
        {
            "name": [f"{film}.png" for film in range(100)],
            "patient": [f"{source}-{film // 2}" for film in range(100)],
            "digest": [f"{source}-{film}" for film in range(100)],
            "projection": "AP",
            "score": rng.permutation(score) if shuffled else score,
            **dict.fromkeys(["label", "went_icu", "icu_admission", "icu_release"], np.nan),
        }
    )
    if task == "binary":
        return films.assign(label=1.0 * (truth > 0.5))
    top = built_in_scales()[task].total_range[1]
    rating = np.floor(truth * (top + 1))
    predicted = (films["score"] * (top + 1) - 0.5).clip(0, top)
    return films.assign(**{task: rating, f"predicted_{task}": predicted})


def metrics_of(cohort, films, task):
    metrics = {f"{cohort}/films": len(films)}
    if task in films:
        weights, top = resample(films["patient"], 200), built_in_scales()[task].total_range[1]
        pair = films[task].to_numpy(), films[f"predicted_{task}"].to_numpy()
        figures = {statistic.__name__: statistic(weights, *pair) for statistic in (mae, pearson, kappa)}
        for name, values in (figures | {"relative_mae": figures["mae"] / top}).items():
            metrics |= Interval.of(values).metrics(f"{cohort}/{task}/{name}")
    return metrics


class Project:
    def __init__(self, folder, write_bundle):
        self._folder, self._write_bundle = folder, write_bundle

    def run(self, task, tables, *, data=None, metrics=None, bundle=False):
        """`tables` are by cohort, or `cv`."""
        tags = {TASK: task, TASK_KIND: Task(built_in_scales().get(task)).kind}
        run = Run.create(NAME, None, config={"name": NAME} | ({"data": data} if data else {}), tags=tags)
        folder = self._folder / run.id
        for cohort, films in tables.items():
            write_table(films, folder / (OUT_OF_FOLD if cohort == "cv" else f"{cohort}/scores.csv"))
            run.log_metrics(metrics_of(cohort, films, task))
        if bundle:
            self._write_bundle(folder / "bundle", task, run.id)
        run.log_folder(folder)
        run.log_metrics(metrics or {})
        return run

    def trained(self, task, *, data=SPLIT_TABLE, metrics=None, **tables):
        tables = {"cv": scored(task, "training"), "validation": scored(task, "held-out")} | tables
        tables = {cohort: films for cohort, films in tables.items() if films is not None}
        metrics = {"segmenter/test_dice": 0.96} if metrics is None else metrics
        return self.run(task, tables, data=data, metrics=metrics, bundle=True)

    def version(self, task, *, champion=False, **options):
        """Its model is the bare bundle, since packaging one takes seconds."""
        run = self.trained(task, **options)
        ensure_model(NAME)
        ensure_model(f"{NAME}-segmenter")
        version = client().create_model_version(NAME, f"{run.artifacts_uri}/bundle", run.id)
        if champion:
            History.read(NAME).move(PROMOTED, str(version.version), "")
        return version

    def evaluate(self, version, task, metrics=None, **tables):
        add_evidence(version, dict.fromkeys(tables, self.run(task, tables, metrics=metrics)))


@pytest.fixture(scope="module")
def empty_store(tmp_path_factory):
    create_database(database := tmp_path_factory.mktemp("empty") / "mlflow.db")
    return database


@pytest.fixture
def site(empty_store, write_bundle, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(empty_store, tmp_path)
    # Both take seconds, and have tests of their own.
    monkeypatch.setattr(promotion, "load_alone", lambda *_: "")
    monkeypatch.setattr(promotion, "_latency", lambda *_: [])
    monkeypatch.setattr(commands, "_validation_files", lambda run: {})
    return Project(tmp_path / "scratch", write_bundle)


def judged(version, *overrides):
    """The gate's table, and the checks that failed."""
    result = cli("promote", version.version, "--dry-run", *overrides, status=(0, 1))
    failed = re.findall(r"^FAIL  (.+?)  ", result.out, re.MULTILINE)
    assert result.status == bool(failed)
    return result.out, failed


@pytest.mark.parametrize("task", RATINGS)
def test_sound_rating_models_pass_and_shuffled_ones_fail_however_lucky(site, task):
    first = Evidence.of(site.trained(task))
    gate = Gate.read(CONF / "gate", kind=first.task.kind)

    def failures(seed, shuffled):
        metrics = metrics_of("cv", scored(task, f"training {seed}", shuffled=shuffled), task)
        metrics |= metrics_of("validation", scored(task, f"held-out {seed}"), task)
        return Verdict(list(own_checks(replace(first, metrics=first.metrics | metrics), gate))).failures

    for seed in range(25):
        assert failures(seed, shuffled=False) == []
        assert failures(seed, shuffled=True)[0].startswith("cross-validated")


def test_ratings_that_are_all_too_high_are_stopped(site):
    films = scored("brixia", "held-out")
    version = site.version("brixia", validation=films.assign(predicted_brixia=films["predicted_brixia"] + 5))
    assert judged(version)[1] == ["validation relative MAE"]


@pytest.mark.parametrize("task", ["binary", *RATINGS])
def test_a_worse_model_than_the_champion_is_stopped_and_a_better_one_passes(site, task):
    site.version(task, champion=True, validation=scored(task, "held-out", error=0.5))
    (failed,) = judged(site.version(task))[1]
    assert failed.endswith("the champion's")
    better = site.version(task, validation=scored(task, "held-out", error=0.1)[::-1])
    assert judged(better)[1] == []
    assert "pass  paired interval" in judged(better, "gate=strict")[0]


def test_any_metric_of_any_cohort_can_be_asked_for_and_the_newest_evidence_wins(site):
    version = site.version("brixia", clinic=scored("brixia", "clinic"))
    table, failed = judged(version, "gate.ward/mae.max=3", "gate.clinic/brixia/mae.max=3")
    assert failed == ["ward/mae"] and "run `mavidh evaluate models:/site/1 --cohort ward.csv`" in table

    site.evaluate(version, "brixia", ward=scored("brixia", "ward"), metrics={"ward/brixia/readers/mae": 1})
    assert judged(version, "gate.ward/mae.max=3", "gate.ward/readers/mae.max=1")[1] == []
    table, failed = judged(version, "gate.ward/pearsn.min=0")
    assert failed == ["ward/pearsn"] and "the nearest name is pearson" in table

    site.evaluate(
        version, "brixia", ward=scored("brixia", "ward", error=3), clinic=scored("binary", "clinic")
    )
    assert judged(version, "gate.ward/mae.max=3", "gate.clinic/mae.max=3")[1] == ["ward/mae", "clinic/mae"]
    with pytest.raises(MavidhError, match="another name"):
        site.evaluate(version, "brixia", validation=scored("brixia", "ward"))


def test_learnt_films_are_a_leak_only_where_a_check_decides_by_them(site):
    version, ward = site.version("binary"), scored("binary", "ward")
    unseen = ward.index >= 3
    site.evaluate(
        version, "binary", ward=ward.assign(learnt=np.where(unseen, "", "segmenter"), subset_unseen=unseen)
    )
    assert judged(version, "gate.ward/auroc.min=null", "gate.ward_unseen/auroc.min=0.7")[1] == []
    table, failed = judged(version, "gate.ward/auroc.min=0.7")
    assert failed == ["no leak"] and "0 validation and 3 ward films" in table
    assert judged(site.version("binary", validation=ward.assign(learnt="severity")))[1] == ["no leak"]
    assert judged(site.version("binary", validation=ward.assign(learnt="")))[1] == []


@pytest.mark.parametrize(
    ("validation", "failed"),
    [
        (None, ["no leak"]),
        ({"_target_": "other", "csv": None}, ["no leak"]),
        ({"_target_": "table", "csv": "validation.csv"}, ["no leak"]),
        ({"_target_": "other"}, []),
    ],
)
def test_a_shared_patient_id_is_a_leak_within_one_source(site, validation, failed):
    films = scored("binary", "held-out").replace({"patient": {"held-out-0": "training-0"}})
    version = site.version("binary", data=SPLIT_TABLE | {"validation": validation}, validation=films)
    assert judged(version)[1] == failed


def test_a_calibrated_version_is_judged_by_its_parts_metrics_and_repeats_no_score(site, monkeypatch):
    monkeypatch.setattr(commands, "_validation_files", lambda run: pytest.fail("its scores are out of fold"))
    taken = {"segmenter/test_dice": 0.96, "cv/auroc": 0.9, "cv/auroc_low": 0.8, "cv/auroc_high": 0.95}
    options = {"data": None, "cv": None, "validation": scored("binary", "ward").assign(fold_0=1)}
    table, failed = judged(site.version("binary", metrics=taken, **options))
    assert failed == [] and "0.900 (0.800 to 0.950)" in table
    table, failed = judged(site.version("binary", metrics={}, **options))
    assert failed == ["Dice", "cross-validated AUROC", "cross-validated AUROC, lower end"]
    assert "gate.min_dice=null" in table and "gate.min_cv_auroc=null" in table


def test_the_champion_is_compared_on_any_cohort_that_both_were_scored_on(site):
    champion = site.version("brixia", champion=True, validation=scored("brixia", "earlier"))
    version = site.version("brixia")
    table, failed = judged(version)
    assert failed == ["comparable with the champion"]
    assert "run `mavidh evaluate models:/site/1 --cohort 'all films.csv'`" in table
    assert judged(version, "gate.max_relative_mae_rise=null")[1] == []

    earlier = scored("brixia", "earlier")
    site.evaluate(version, "brixia", old=earlier.assign(brixia=earlier["brixia"][::-1].to_numpy()))
    assert judged(version)[1] == ["comparable with the champion"]
    site.evaluate(version, "brixia", old=earlier.assign(learnt="severity"))
    assert judged(version)[1] == ["no leak"]
    site.evaluate(version, "brixia", older=earlier[:60])
    table, failed = judged(version)
    assert failed == [] and "on the 60 films of older" in table

    whole = pd.concat([scored("brixia", "training"), scored("brixia", "held-out")], ignore_index=True)
    site.evaluate(
        champion, "brixia", all_films=whole.assign(learnt=np.where(whole.index < 104, "severity", ""))
    )
    table, failed = judged(version)
    assert failed == [] and "on the 100 films of validation; the champion learnt from 4" in table


def test_a_champion_with_another_task_is_not_comparable(site):
    labelled = scored("brixia", "held-out").assign(label=scored("binary", "held-out")["label"])
    site.version("binary", champion=True, validation=labelled)
    table, failed = judged(site.version("brixia", validation=labelled))
    assert failed == ["comparable with the champion"]
    assert "the champion predicts a binary outcome, and this version brixia (0 to 18)" in table


def test_evidence_whose_run_is_gone_counts_for_nothing(site):
    version = site.version("binary")
    add_evidence(version, {"ward": Run("0" * 32)})
    assert list(cohort_runs(Run(version.run_id), find_version(NAME, "1"))) == ["validation"]
    assert judged(version)[1] == []


def test_the_listing_has_each_versions_task_main_figure_and_cohorts(site):
    site.evaluate(site.version("brixia"), "brixia", ward=scored("brixia", "ward"))
    site.version(
        "severity", cv=None, metrics={"cv/severity_kappa": 0.7, "cv/severity_kappa_standard_error": 0.02}
    )
    header, *rows = (re.split(" {2,}", line) for line in cli("models").out.splitlines()[1:4])
    first, second = (dict(zip(header, row, strict=True)) for row in rows)
    assert (first["task"], first["cohorts"], first["validation kappa"]) == ("brixia", "validation,ward", "-")
    assert re.fullmatch(r"2\.\d{3} \(\S+\)", first["validation MAE"]) and "CV AUROC" not in header
    assert (second["task"], second["cohorts"], second["CV kappa"]) == (
        "severity",
        "validation",
        "0.700 (SE 0.020)",
    )


def test_a_rating_model_with_a_taken_segmenter_is_registered_found_and_promoted(site, monkeypatch):
    from mavidh.registry.runtime_checks import load_alone

    monkeypatch.setattr(promotion, "load_alone", load_alone)
    run = site.trained("severity")
    assert versions_of(run.id) == versions_of("it's") == []
    assert register_pipeline(run, NAME, segmenter_run=None) == "1"
    assert find_version(f"{NAME}-segmenter", "1").run_id == run.id
    assert "version 1 is now the champion" in cli("promote").out
    assert [(version.name, int(version.version)) for version in versions_of(run.id)] == [(NAME, 1)]
