from math import nan

import pytest

from mavidh.cli.hydra_app import CONF
from mavidh.errors import MavidhError
from mavidh.registry.gate import Gate, Rule
from mavidh.registry.verdict import Figure

KINDS = ("binary", "continuous", "ordinal")
RELEASED_DEFAULTS = {
    "min_dice": 0.93,
    "min_cv_auroc": 0.65,
    "min_auroc": 0.70,
    "min_auroc_low": 0.5,
    "not_icu_lowest": True,
    "max_refusal_rate": 0.05,
    "max_auroc_drop": 0.03,
    "max_latency_ratio": 1.5,
    "min_paired_low": None,
    "min_ap_auroc": None,
    "full_trend": False,
}
# What has been added since only reports, so a version that passed still does.
DEFAULTS = RELEASED_DEFAULTS | dict.fromkeys(
    ["max_flag_rate", "max_move", "max_text_move", "max_relative_mae_rise"]
)


def rules(*overrides, kind="binary"):
    return Gate.read(CONF / "gate", overrides, kind).rules


def limits(*overrides, kind="binary"):
    return {rule.name: rule.limit for rule in rules(*overrides, kind=kind) if rule.name}


@pytest.fixture
def gate_file(tmp_path):
    def write(text):
        (tmp_path / "ours.yaml").write_text(text)
        return f"gate={tmp_path / 'ours.yaml'}"

    return write


def test_the_binary_gate_has_the_released_settings():
    assert limits() == limits("gate=default") == DEFAULTS
    assert limits("gate=strict") == DEFAULTS | {
        "min_paired_low": -0.03,
        "min_ap_auroc": 0.65,
        "full_trend": True,
    }


@pytest.mark.parametrize("kind", KINDS)
def test_strict_decides_by_more_for_every_kind(kind):
    default, strict = (
        {rule.shorthand for rule in rules(*chosen, kind=kind) if rule.decides}
        for chosen in ([], ["gate=strict"])
    )
    assert default < strict


def test_a_file_of_names_lies_under_the_command_line(gate_file):
    chosen = gate_file("min_auroc: 0.9\nmin_dice: null\nnot_icu_lowest: false")
    changed = {"min_auroc": 0.8, "min_dice": None, "not_icu_lowest": False}
    assert limits("gate.min_auroc=0.8", chosen) == DEFAULTS | changed


def test_a_limit_may_have_an_exponent_as_in_hydras_overrides():
    assert limits("gate.max_auroc_drop=1e-2")["max_auroc_drop"] == 0.01


def test_one_name_sets_both_lower_ends():
    assert [rule.cohort for rule in rules("gate.min_auroc_low=0.61") if rule.limit == 0.61] == [
        "cv",
        "validation",
    ]


def test_a_check_is_added_in_a_file_or_on_the_command_line(gate_file):
    entry = "{cohort: ward, metric: mrale/mae, max: 3}"
    for override in (
        gate_file(f"checks:\n  - {entry}"),
        f"gate.checks=[{entry}]",
        f"+gate.checks={entry}",
        "gate.ward/mrale/mae.max=3",
    ):
        assert rules(override) == (*rules(), Rule("ward", "mrale/mae", "max", 3))


def test_a_check_of_the_same_figure_replaces_the_default_one(gate_file):
    chosen = gate_file("checks: [{cohort: validation, metric: auroc, min: 0.6}]")
    assert rules(chosen) == rules("gate.validation/auroc.min=0.6") == rules("gate.min_auroc=0.6")


def test_a_users_check_has_a_name_and_a_section_for_its_kind(gate_file):
    chosen = gate_file("continuous:\n  checks: [{name: ward_mae, cohort: 2024, metric: mae, max: 3}]")
    assert rules(chosen) == rules()
    assert rules(chosen, "gate.ward_mae=2", kind="continuous")[-1] == Rule(
        "2024", "mae", "max", 2, "ward_mae"
    )


@pytest.mark.parametrize(
    ("relation", "limit", "passed"),
    [
        ("min", 0, [False, True, True]),
        ("above", 0, [False, False, True]),
        ("max", 0, [True, True, False]),
        ("max_drop", 0.5, [False, True, True]),
    ],
)
def test_limits_hold_from_their_side_and_an_unknown_figure_meets_none(relation, limit, passed):
    rule = Rule("ward", "bias", relation, limit)
    assert [rule.check(Figure(value)).passed for value in (-1, 0, 1, nan)] == [*passed, False]
    assert Rule("ward", "bias", relation, None).check(Figure(nan)).passed is None


def test_an_unknown_fact_does_not_hold():
    rule = Rule("ward", "trend/follows", "holds", True)
    assert [rule.check(Figure(value)).passed for value in (1, 0, nan, 0.4)] == [True, False, False, False]


def test_a_drop_cannot_be_asked_of_a_figure_that_would_always_meet_it():
    with pytest.raises(MavidhError, match="auroc is none"):
        Rule("ward", "auroc", "max_drop", 0.03)


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("gate.min_kappa=0.5", "no setting min_kappa for this binary task"),
        ("gate.ward/mae=3", "adds a check"),
        ("gate.ward/mae.max=low", "gate.ward/mae.max must be a number or null"),
        ("gate.min_auroc=true", "a number or null"),
        ("gate.champion/auroc.min=0", "it has difference"),
        ("gate.checks=[{cohort: ward, metric: mae}]", "A check has"),
        ("gate.checks=[{cohort: ward, metric: mae, min: 1, max: 2}]", "A check has"),
        ("gate.checks=[{cohort: ward, metrik: mae, max: 2}]", "metrik"),
        ("gate.checks=[{cohort: null, metric: mae, max: 2}]", "A check has"),
        ("gate.checks=[{cohort", "A check has"),
        ("gate.binary=3", "must hold settings"),
    ],
)
def test_mistakes_are_named(override, message):
    with pytest.raises(MavidhError, match=message):
        rules(override)
