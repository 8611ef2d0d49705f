import re
from dataclasses import replace

import numpy as np
import pytest
from harness import cli

import mavidh
from mavidh.cli.hydra_app import CONF
from mavidh.errors import MavidhError
from mavidh.registry import promotion
from mavidh.registry.champion import Pairing
from mavidh.registry.checks import own_checks
from mavidh.registry.evidence import Evidence
from mavidh.registry.gate import Gate
from mavidh.registry.history import History
from mavidh.registry.runtime_checks import latency_ratio, load_alone
from mavidh.registry.verdict import Verdict
from mavidh.registry.versions import find_version
from mavidh.serving.locate import model_folder, open_folder
from mavidh.tracking.runs import Run
from mavidh.tracking.store import client

NAME = "mavidh-demo"


def gate(*overrides):
    return Gate.read(CONF / "gate", overrides)


def evidence(version):
    return Evidence.of(Run(find_version(NAME, str(version)).run_id))


def validated_on(evidence, films):
    return replace(evidence, cohorts={"validation": films})


def failures(checks):
    return Verdict(list(checks)).failures


@pytest.fixture
def no_clean_process(monkeypatch):
    """It takes seconds, and has tests of its own."""
    monkeypatch.setattr(promotion, "load_alone", lambda *_: "")


def test_a_good_model_becomes_the_champion_and_the_move_is_recorded(registry):
    result = cli("promote", 1, "--reason", "first of all")
    assert "FAIL" not in result.out and "8 validation films" in result.out
    assert mavidh.load(NAME).label == "mavidh-demo/1"
    entry = client().get_model_version(f"{NAME}-history", "1")
    assert (entry.tags["kind"], entry.tags["why"]) == ("promoted", "first of all")
    assert "pass  no leak" in entry.description

    listing = cli("models").out
    assert re.search(r"^1 +champion +passed +0\.\d{3} \(0\.\d{3}-[01]\.\d{3}\)", listing, re.MULTILINE)
    assert find_version(NAME, "1").run_id in listing and "first of all" in listing
    assert "already" in cli("promote", 1).out


def test_a_shuffled_label_model_is_stopped_even_with_no_champion(registry, no_clean_process):
    assert "FAIL  cross-validated AUROC" in cli("promote", 3, status=1).out
    assert History.read(NAME) == History(NAME, [], "")


def test_shuffled_labels_are_found_out_however_well_they_rank_the_validation_films(registry):
    lucky = validated_on(evidence(3), evidence(1).cohorts["validation"])
    stopped_by = failures(own_checks(lucky, gate()))
    assert stopped_by and all(name.startswith("cross-validated") for name in stopped_by)


def test_a_worse_model_is_stopped_unless_it_is_forced(crown, no_clean_process):
    crown(1)
    assert "failed the gate: AUROC less the champion's." in cli("promote", status=1).out
    assert "needs --reason" in cli("promote", "--force", "--reason", " ", status=2).err
    assert mavidh.load(NAME).version == "1"

    cli("promote", "--force", "--reason", "it is easier to explain")
    move = History.read(NAME).moves[-1]
    assert (move.kind, move.version, move.replaced, move.why) == (
        "forced",
        "4",
        "1",
        "it is easier to explain",
    )
    assert "FAIL" in client().get_model_version(f"{NAME}-history", move.number).description


def test_a_dry_run_changes_nothing(crown, registry, no_clean_process):
    crown(1)
    before = (registry / "mlflow.db").read_bytes()
    assert "would pass" in cli("promote", 2, "--dry-run").out
    assert "FAIL  Dice" in cli("promote", 2, "--dry-run", "gate.min_dice=0.999", status=1).out
    assert (registry / "mlflow.db").read_bytes() == before


def test_a_damaged_version_cannot_be_forced_but_can_be_replaced(crown, damage, no_clean_process):
    crown(1)
    damage(1)
    assert "the champion does not load" in cli("promote", 2).out
    assert "scorer.onnx is damaged" in cli("promote", 1, "--force", "--reason", "try", status=1).out
    assert mavidh.load(NAME).version == "2"


def test_a_version_that_was_not_evaluated_is_stopped(registry, no_clean_process):
    next(registry.glob(f"mlruns/**/{find_version(NAME, '1').run_id}/**/scores.csv")).unlink()
    assert "FAIL  evaluated" in cli("promote", 1, status=1).out


def test_each_fault_in_the_evidence_fails_its_check(registry):
    good = evidence(1)
    films = good.cohorts["validation"]

    def stopped_by(settings=(), **columns):
        return failures(own_checks(validated_on(good, films.assign(**columns)), gate(*settings)))

    def first(column, value):
        return films[column].mask(films.index == 0, value)

    assert stopped_by() == stopped_by(icu_admission=np.nan, icu_release=np.nan) == []
    assert stopped_by(digest=first("digest", good.training["digest"][0])) == ["no leak"]
    assert stopped_by(patient=first("patient", good.training["patient"][0])) == ["no leak"]
    assert stopped_by(score=films["score"].mask(films.index % 10 == 0)) == ["refusal rate"]
    assert "validation AUROC" in stopped_by(label=1.0)
    released = films["icu_release"].abs() < 2
    assert "'not ICU' has the lowest median" in stopped_by(score=films["score"].mask(released, 0))
    assert stopped_by(score=films["score"].mask(released, 1)) == []
    assert stopped_by(["gate=strict"], score=films["score"].mask(released, 1)) == ["full group trend"]


def test_results_from_different_cohorts_are_not_compared(registry):
    ours = evidence(1)
    films = ours.cohorts["validation"]
    assert failures(Pairing.find(ours, validated_on(ours, films[::-1])).checks(gate("gate=strict"))) == []
    for other in (films[1:], films.assign(label=1 - films["label"])):
        with pytest.raises(MavidhError, match="other films"):
            Pairing.find(ours, validated_on(ours, other))


def test_a_binary_model_can_be_held_to_the_champions_ratings(registry):
    good = evidence(1)
    films, limit = good.cohorts["validation"], gate("gate.max_relative_mae_rise=0.02")
    worse = validated_on(good, films.assign(predicted_extent=films["predicted_extent"] + 3))
    (check,) = (check for check in Pairing.find(worse, good).checks(limit) if check.passed is False)
    assert check.found.startswith("-0.") and check.found.endswith("in extent")
    assert failures(Pairing.find(good, worse).checks(limit)) == []
    unrated = validated_on(good, films.filter(regex="^(?!predicted_)"))
    assert failures(Pairing.find(good, unrated).checks(gate())) == []
    assert failures(Pairing.find(good, unrated).checks(limit)) == [check.name]


def test_a_slower_model_fails_the_latency_check(registry):
    with model_folder(f"models:/{NAME}/1") as folder:
        quick, slow = open_folder(folder), open_folder(folder)
        slow.features = lambda lungs: np.mean([quick.features(lungs) for _ in range(20)], axis=0)
        (rule,) = gate().latency_rules
        assert rule.check(latency_ratio((quick, folder), (quick, folder))).passed
        assert rule.check(latency_ratio((slow, folder), (quick, folder))).passed is False


@pytest.mark.slow
def test_the_clean_process_runs_the_packed_code(registry, films):
    with model_folder(f"models:/{NAME}/1") as folder:
        model = open_folder(folder)
        with pytest.raises(MavidhError, match="from their recorded scores"):
            load_alone(folder, model.manifest, {films[1]: model.score(films[1]).score - 0.02})
        with (folder / "code/mavidh/imaging/preprocess.py").open("a") as code:
            code.write("def _span(mass, trim): return 0, len(mass)\n")
        with pytest.raises(MavidhError, match="known answer"):
            load_alone(folder, model.manifest, {})


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["99"], "no version 99"),
        (["1", "2"], "one version"),
        (["--model", "it's"], "choose mavidh-demo"),
        (["gate=lenient"], "no gate"),
        (["gate.min_dise=1"], "no setting min_dise"),
        (["gate.min_dice=high"], "a number or null"),
        (["gate.min_dice="], "a number or null"),
        (["gate.full_trend=0.5"], "true or false"),
    ],
)
def test_mistakes_are_named(project, arguments, message):
    assert message in cli("promote", *arguments, status=2).err


def test_with_no_champion_the_error_says_how_to_get_one(crown, films):
    assert "mavidh promote --model mavidh-demo" in cli("score", films[0], "--model", NAME, status=2).err
    crown(1)
    message = cli("score", films[0], status=2).err
    assert "`mavidh run` registers a model" in message and "demo" not in message


def test_no_store_is_made_by_asking(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert "No model" in cli("models").out
    for command in ("promote", "rollback", "serve"):
        assert "mavidh run" in cli(command, status=2).err
    assert not list(tmp_path.iterdir())
