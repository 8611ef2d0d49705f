"""`--format`, on the released store: two versions and a sweep of two scorers."""

import csv
import io
import json
import tarfile

import pytest
from harness import RELEASED_STORE, cli

from mavidh.registry.history import FORCED, History
from mavidh.text_table import as_data, as_markdown
from mavidh.tracking.runs import Run
from mavidh.tracking.store import client

TRIAL = "e543e24dba714110b23fff6329c601ec"


@pytest.fixture
def store(tmp_path, monkeypatch):
    with tarfile.open(RELEASED_STORE) as archive:
        archive.extractall(tmp_path, filter="data")
    monkeypatch.chdir(tmp_path)


def records(*command, status=0):
    """From JSON, once CSV is seen to hold the same."""
    found = json.loads(cli(*command, "--format", "json", status=status).out)
    rows = csv.DictReader(io.StringIO(cli(*command, "--format", "csv", status=status).out))
    assert list(rows) == [
        {name: "" if cell is None else str(cell) for name, cell in row.items()} for row in found
    ]
    return found


def test_versions_have_their_figures_as_numbers(store):
    first, second = records("models")
    assert (first["version"], first["aliases"], second["aliases"]) == (1, None, "candidate,champion")
    assert first["validation"] == Run(first["run"]).metrics["validation/auroc"] > first["validation_low"]
    assert records("models", "--history")[0]["why"] == "the first"


def test_an_empty_registry_is_an_empty_table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert records("models") == []


def test_a_users_words_stay_text(store):
    why = "=1+1 | <b>*now*</b>\n[see](x)"
    History.read("mavidh-demo").move(FORCED, "1", why)
    assert json.loads(cli("models", "--history", "--format", "json").out)[-1]["why"] == why
    *_, last = csv.DictReader(io.StringIO(cli("models", "--history", "--format", "csv").out))
    assert last["why"] == f"'{why}"
    assert r"=1+1 \| \<b\>\*now\*\</b\> \[see\](x)" in cli("models", "--format", "markdown").out


def test_a_comparison_has_a_row_for_each_figure_and_for_what_is_not_compared(store):
    auroc, *_, left_out = records("compare", "1", TRIAL)
    assert (auroc["cohort"], auroc["figure"], auroc["baseline"]) == ("Out of fold", "AUROC", "1")
    assert auroc["difference"] == pytest.approx(auroc["value"] - auroc["baseline_value"])
    assert (left_out["run"], left_out["verdict"]) == (TRIAL, "not compared: it is not evaluated")
    page = cli("compare", "1", "2", "--format", "markdown").out
    assert "\n## Validation cohort\n\n|" in page and "| int8 | False | True |" in page


def test_the_leaderboard_is_the_newest_sweeps_or_that_of_a_trial(store):
    winner, tree, baseline = records("leaderboard")
    assert (winner["run"], winner["note"], tree["scorer"], baseline["run"]) == (TRIAL, "winner", "tree", None)
    assert winner["cv/auroc"] == pytest.approx(Run(TRIAL).metrics["cv/auroc"], abs=1e-4)
    assert "| scorer=logistic " in cli("leaderboard", TRIAL, "--format", "markdown").out
    no_sweep = client().get_model_version("mavidh-demo", "1").run_id
    assert "is no sweep" in cli("leaderboard", no_sweep, status=2).err


def test_a_negative_number_stays_a_number_and_an_unknown_one_is_empty():
    rows = [{"a": -0.5, "b": float("nan"), "c": "-x\ry"}]
    assert as_data(rows, "csv", "abc") == '"a","b","c"\n-0.5,,"\'-x\ry"'
    assert json.loads(as_data(rows, "json", "ab")) == [{"a": -0.5, "b": None}]
    assert as_markdown([["a_b"], ["_c_ 007"]]).splitlines()[::2] == ["| a_b       |", r"| \_c\_ 007 |"]
