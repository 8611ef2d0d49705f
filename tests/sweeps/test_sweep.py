import io
import re
import shlex

import pandas as pd
import pytest
from harness import CANDIDATE, cli

import mavidh
from mavidh.tracking.runs import FAILURE, PARENT, Run, close_abandoned_runs
from mavidh.tracking.store import NOTE, client, experiment_id


def sweep(*arguments, status=0):
    printed = cli(*arguments, status=status)
    parent = Run(re.search(r"sweep (\w{32})", printed.out)[1])
    experiment = client().get_run(parent.id).info.experiment_id
    children = client().search_runs([experiment], f"tags.`{PARENT}` = '{parent.id}'")
    assert len({each.info.run_name for each in children}) == len(children)
    return printed, parent, {each.info.run_name: each for each in children}


def leaderboard(parent):
    return pd.read_csv(io.BytesIO(parent.read("leaderboard.csv")))


def test_a_grid_from_its_command_to_a_registered_winner(new_project, films, tmp_path):
    own = tmp_path / "my conf"
    (own / "scorer").mkdir(parents=True)
    (own / "scorer" / "own.yaml").write_text("defaults: [logistic]\nC: 0.1\n")
    (own / "scorer" / "broken.yaml").write_text("defaults: [logistic]\nC: -1\n")
    secret = "+note='postgresql://me:hunter2@db/x'"
    grid = (
        "run",
        *new_project,
        "-m",
        "scorer=broken,own,tree",
        "run_name='a b; c'",
        secret,
        "--config-dir",
        own,
    )
    printed, parent, children = sweep(*grid)

    statuses = {name: each.info.status for name, each in children.items()}
    assert statuses == {"scorer=broken": "FAILED", "scorer=own": "FINISHED", "scorer=tree": "FINISHED"}
    assert "'C' parameter" in children["scorer=broken"].data.tags[FAILURE]
    best = children["scorer=own"]
    assert (best.data.params["scorer"], best.data.params["scorer.C"]) == ("own", "0.1")
    assert best.data.metrics.keys() == children["scorer=tree"].data.metrics.keys()
    assert not [name for name in best.data.metrics if name.startswith(("validation", "segmenter/test"))]
    assert not client().search_registered_models()
    trial = Run(best.info.run_id)
    assert trial.has("cv/boxes.png") and trial.has("cv/confusion.png")
    assert parent.status == "FINISHED" and parent.has("history.png") and parent.has("importances.png")
    marked = [each.info.run_id for each in children.values() if "winner" in each.data.tags.get(NOTE, "")]
    assert marked == [parent.tags["mavidh.winner"]]
    board = leaderboard(parent).set_index("name")
    assert (
        set(board.index) == {*children, "projection alone"}
        and board["cv/auroc"].dropna().is_monotonic_decreasing
    )
    assert "hunter2" not in printed.out and b"hunter2" not in (tmp_path / "mlflow.db").read_bytes()
    assert b"hunter2" not in trial.read("config.json")

    again, same, unchanged = sweep(*grid)
    assert same == parent and "3 done already" in again.out
    assert [each.info.end_time for each in unchanged.values()] == [
        each.info.end_time for each in children.values()
    ]

    cli("register", trial.id)
    from_trial = mavidh.load(CANDIDATE).score(films[1])
    _, command, *overrides = shlex.split(printed.out.splitlines()[-1])
    assert command == "run" and parent.tags["mavidh.winner"] == trial.id
    assert "mavidh promote 2" in cli("register", *overrides).out
    assert mavidh.load(CANDIDATE).manifest.lineage["run"] != trial.id
    assert mavidh.load(CANDIDATE).score(films[1]) == from_trial
    assert "holds no scorer" in cli("evaluate", parent.id, status=2).err

    (own / "scorer" / "own.yaml").write_text("defaults: [logistic]\nC: -2\n")
    printed, other, _ = sweep("fit", *new_project, "-m", "scorer=own", "--config-dir", own, status=2)
    assert other != parent and other.status == "FAILED" and "Every trial failed" in printed.err


def test_a_search_ranks_by_ratings_and_goes_on_when_given_more_trials(new_project):
    search = (
        "fit",
        *new_project,
        "-m",
        "findings.penalty=tag(log,interval(1e-2,1e3))",
        "sweep.objective=cv/brixia_spearman",
    )
    _, parent, first = sweep(*search, "sweep.trials=2")
    _, same, more = sweep(*search, "sweep.trials=3")
    assert same == parent and set(first) < set(more) and len(more) == 3
    agreement = leaderboard(parent)["cv/brixia_spearman"].dropna()
    assert agreement.is_monotonic_decreasing and agreement.nunique() == 3


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["sweep.objective=validation/auroc"], "cannot choose by validation/auroc"),
        (["sweep.objective=segmenter/test_dice"], "cannot choose by segmenter/test_dice"),
        (["scorer.C=interval(1,2)"], "sweep.trials=30"),
        (["scorer=logistic,tre"], "scorer/tre"),
        (["scorer.D=1,2"], "scorer.D"),
    ],
)
def test_a_mistake_is_named_before_any_run_starts(new_project, arguments, message):
    assert message in cli("fit", "-m", *new_project, *arguments, status=2).err
    assert not client().search_runs([experiment_id("mavidh-demo")])


def test_the_runs_of_a_live_process_stay_open(new_project):
    with Run.create("other", None, config={}, tags={}).active() as run:
        close_abandoned_runs()
        assert run.status == "RUNNING"


@pytest.mark.slow
def test_a_trial_can_be_evaluated_unless_its_scores_have_changed(new_project, monkeypatch):
    _, _, children = sweep("fit", *new_project, "-m", "scorer.C=1.0,2.0")
    same, other = (Run(children[name].info.run_id) for name in ("C=1.0", "C=2.0"))
    cli("evaluate", same.id)
    plain = Run(re.search(r"run (\w{32})", cli("evaluate", *new_project).out)[1])
    assert plain != same and plain.metrics == same.metrics
    monkeypatch.setattr(
        "mavidh.training.severity.frozen_features.FrozenFeatures._probability", lambda self, rows: rows[:, 0]
    )
    assert "changed the scores" in cli("register", other.id, status=2).err


@pytest.mark.slow
def test_weak_segmenters_are_pruned_and_the_winner_is_not_trained_again(new_project, monkeypatch):
    rates = "segmenter.module.learning_rate=5e-3,6e-3,7e-3,1e-7"
    printed, parent, children = sweep(
        "train-segmenter",
        *new_project,
        "-m",
        "segmenter.size=32",
        "segmenter.epochs=4",
        rates,
        "sweep.prune_after=0.5",
    )
    weak = children.pop("learning_rate=1e-07")
    assert weak.info.status == "KILLED" and "median" in weak.data.tags[FAILURE]
    assert 2 <= len(Run(weak.info.run_id).history("segmenter/validation_dice")) < 4
    dice = [each.data.metrics["segmenter/best_validation_dice"] for each in children.values()]
    assert parent.metrics["sweep/winner"] == max(dice) and parent.metrics["sweep/pruned"] == 1
    assert not any("test" in name for each in children.values() for name in each.data.metrics)
    assert not client().search_registered_models()

    monkeypatch.delattr("mavidh.training.segmenter.fit.fit_segmenter")
    assert "segmenter/test_dice" in cli(*shlex.split(printed.out.splitlines()[-1])[1:]).out
    assert len(client().search_registered_models()) == 1


@pytest.mark.slow
def test_folds_of_the_segmenter_are_children_of_a_run_with_their_mean(new_project):
    printed = cli(
        "train-segmenter", *new_project, "segmenter.size=32", "segmenter.epochs=2", "segmenter_folds=2"
    )
    parent = Run(re.search(r"run (\w{32})", printed.out)[1])
    folds = client().search_runs([experiment_id("mavidh-demo-segmenter")], f"tags.`{PARENT}` = '{parent.id}'")
    first, second = (each.data.metrics["segmenter/best_validation_dice"] for each in folds)
    assert first != second
    assert parent.metrics["segmenter/best_validation_dice"] == pytest.approx((first + second) / 2)
