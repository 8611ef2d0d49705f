import numpy as np
import pandas as pd
import pytest
from scipy.stats import pearsonr, spearmanr
from scored_tables import BRIXIA
from sklearn import metrics as reference

from mavidh.data.cohort import Cohort
from mavidh.evaluation.analyses.groups import quartiles, trend
from mavidh.evaluation.metrics import statistics
from mavidh.evaluation.metrics.agreement import agreements
from mavidh.evaluation.metrics.comparison import compare_auroc
from mavidh.evaluation.metrics.intervals import auroc_interval, resample
from mavidh.evaluation.metrics.out_of_fold import out_of_fold_metrics
from mavidh.evaluation.metrics.performance import performance
from mavidh.evaluation.metrics.thresholds import best_threshold
from mavidh.evaluation.tables import parse_table, write_table
from mavidh.tasks.task import Task


def cohort(patients=60, seed=0, **columns):
    """Two films a patient, and scores with ties."""
    rng = np.random.default_rng(seed)
    patient = np.arange(2 * patients) // 2
    score = (0.3 + 0.3 * (patient % 2) + rng.normal(0, 0.2, len(patient))).clip(0, 1).round(1)
    return Cohort(
        "made", pd.DataFrame({"patient": patient, "label": patient % 2, "score": score, **columns})
    ).films


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (statistics.auroc, reference.roc_auc_score),
        (statistics.average_precision, reference.average_precision_score),
        (statistics.spearman, lambda *pair: spearmanr(*pair)[0]),
        (statistics.pearson, lambda *pair: pearsonr(*pair)[0]),
    ],
)
def test_weights_give_what_drawing_the_films_gives(ours, theirs):
    films = cohort()
    weights = resample(films["patient"], 5)
    drawn = [films.loc[films.index.repeat(row.astype(int))] for row in weights]
    assert ours(weights, films["label"], films["score"]) == pytest.approx(
        [theirs(each["label"], each["score"]) for each in drawn]
    )


def test_more_films_of_the_same_patients_do_not_narrow_an_interval():
    films = cohort()
    copies = pd.concat([films] * 9, ignore_index=True)
    once, ninefold = auroc_interval(films), auroc_interval(copies)
    assert (ninefold.low, ninefold.high) == pytest.approx((once.low, once.high))
    strangers = auroc_interval(copies.assign(patient=copies.index))
    assert strangers.high - strangers.low < (once.high - once.low) / 2


def test_measures_equal_scikit_learns():
    films = cohort()
    labels, scores = films["label"], films["score"]
    measured = performance(films, 0.5, 100).metrics()
    assert measured["sensitivity"] == pytest.approx(reference.recall_score(labels, scores >= 0.5))
    assert measured["specificity"] == pytest.approx(
        reference.recall_score(labels, scores >= 0.5, pos_label=0)
    )
    assert measured["brier"] == pytest.approx(reference.brier_score_loss(labels, scores))
    assert measured["brier_low"] < measured["brier"] < measured["brier_high"]


def test_calibration_error_is_the_distance_from_the_share_of_positives():
    films = cohort(patients=4, label=[0, 0, 0, 1, 0, 1, 1, 1], score=[0.25] * 4 + [0.75] * 4)
    assert performance(films, 0.5, 100).metrics()["calibration_error"] == 0
    timid = performance(films.assign(score=[0.45] * 4 + [0.65] * 4), 0.5, 100).metrics()
    assert (timid["calibration_error"], timid["calibration_offset"]) == pytest.approx((0.15, 0.05))


def test_refusing_the_hard_films_is_counted_and_does_not_pay():
    films = cohort()
    hard = films["label"].eq(1) & films["score"].lt(0.5)
    honest, choosy = (
        performance(each, 0.5, 100).metrics()
        for each in (films, films.assign(score=films["score"].mask(hard)))
    )
    assert (
        choosy["auroc"]
        > honest["auroc"]
        == honest["auroc_refusals_as_errors"]
        > choosy["auroc_refusals_as_errors"]
    )
    assert (choosy["films"], choosy["refused"], choosy["refusal_rate_negative"]) == (120, hard.sum(), 0)
    assert choosy["refusal_rate_positive"] == pytest.approx(hard.sum() / 60)


def stays(medians):
    """Fifteen patients in each of the four groups."""
    dates = np.repeat([[np.nan, np.nan], [1, 9], [-4, 5], [-9, -1]], 30, axis=0)
    score = np.repeat(medians, 30) + np.random.default_rng(0).normal(0, 0.05, 120)
    return cohort(
        label=np.isfinite(dates[:, 0]), icu_admission=dates[:, 0], icu_release=dates[:, 1], score=score
    )


def test_the_trend_needs_the_expected_order():
    expected = trend(stays([0.1, 0.7, 0.8, 0.4]))
    assert expected.follows and expected.concordance.low > 0.95 and expected.p < 0.001
    worst_at_release = trend(stays([0.1, 0.5, 0.5, 0.9]))
    assert (
        not worst_at_release.follows
        and worst_at_release.second_step.high < 0.5 < worst_at_release.first_step.low
    )
    flat = trend(stays([0.5] * 4))
    assert flat.p > 0.05 and flat.concordance.low < 0.5 < flat.concordance.high
    assert trend(cohort()) is None


def test_concordance_counts_pairs_of_films():
    films = stays([0.4, 0.5, 0.5, 0.45])
    level, scores = np.repeat([0, 2, 2, 1], 30), films["score"].to_numpy()
    assert trend(films).concordance.value == pytest.approx(
        (scores[:, None] < scores)[level[:, None] < level].mean()
    )
    assert quartiles(films)["median"].tolist() == pytest.approx(np.median(scores.reshape(4, 30), axis=1))


def test_a_win_needs_a_paired_interval_clear_of_zero():
    films = cohort()
    noise = np.random.default_rng(1).random(120)
    films = films.assign(
        twin=films["score"] * 18, chance=noise, oracle=films["label"].where(films.index < 60)
    )
    verdicts = [compare_auroc(films, name, 500).verdict for name in ("twin", "chance", "oracle")]
    assert verdicts == ["no clear difference", "model ahead", "model behind"]
    partial = compare_auroc(films, "oracle", 500)
    assert (partial.films, partial.ours.value) == (60, pytest.approx(auroc_interval(films[:60]).value))
    assert compare_auroc(films[:12], "chance", 500).verdict == "too few patients"


@pytest.fixture
def out_of_fold():
    rng = np.random.default_rng(2)
    brixia = rng.integers(0, 19, 120).astype(float)
    films = cohort(
        brixia=brixia,
        projection=rng.choice(["AP", "PA"], 120),
        peer_bsnet=np.where(np.arange(120) < 80, brixia + 9, np.nan),
    )
    answers = {
        "score": np.stack([cohort(seed=seed)["score"] for seed in (3, 4)]),
        "predicted_brixia": brixia + rng.normal(0, 3, (2, 120)),
    }
    for column, repeats in answers.items():
        films[[column, f"{column}@0", f"{column}@1"]] = np.transpose([repeats.mean(0), *repeats])
    return films.assign(fold_0=films.index // 40, fold_1=films.index // 40)


def test_cross_validation_equals_scikit_learn(out_of_fold):
    labels, scores = out_of_fold["label"], out_of_fold[["score@0", "score@1"]].to_numpy().T
    measured = out_of_fold_metrics(out_of_fold, Task(), [BRIXIA], 0.5)
    bedside = out_of_fold["projection"] == "AP"
    assert measured["cv/auroc"] == auroc_interval(out_of_fold).value
    assert measured["cv/brier"] == pytest.approx(np.mean((scores - labels.to_numpy()) ** 2))
    assert measured["cv/accuracy"] == pytest.approx(np.mean((scores >= 0.5) == labels.to_numpy()))
    assert measured["cv/score_brixia_spearman"] == pytest.approx(
        np.mean([spearmanr(out_of_fold["brixia"], repeat)[0] for repeat in scores])
    )
    assert measured["cv/auroc"] == pytest.approx(
        np.mean([reference.roc_auc_score(labels, each) for each in scores])
    )
    assert measured["cv/ap_films/auroc"] == pytest.approx(
        np.mean([reference.roc_auc_score(labels[bedside], each[bedside]) for each in scores])
    )
    by_fold = [
        reference.roc_auc_score(labels[at : at + 40], each[at : at + 40])
        for each in scores
        for at in (0, 40, 80)
    ]
    assert measured["cv/auroc_standard_error"] == pytest.approx(np.std(by_fold, ddof=1) / np.sqrt(3))
    false, true, cuts = reference.roc_curve(np.tile(labels, 2), scores.ravel(), drop_intermediate=False)
    assert best_threshold(out_of_fold) == pytest.approx(cuts[np.argmax((true - false).round(9))] - 0.05)


def test_agreement_is_each_repeats_and_is_paired_with_a_peer(out_of_fold):
    agreement = agreements(out_of_fold, [BRIXIA], {}, 300)["brixia"]
    measured = out_of_fold_metrics(out_of_fold, Task(), [BRIXIA], 0.5)
    assert agreement.measures["spearman"].value == pytest.approx(measured["cv/brixia_spearman"])
    assert agreement.measures["mae"].value == pytest.approx(measured["cv/brixia_mae"])
    ranks, errors = agreement.against["spearman"]["peer_bsnet"], agreement.against["mae"]["peer_bsnet"]
    assert (ranks.films, ranks.theirs.value, ranks.verdict) == (80, pytest.approx(1), "model behind")
    assert (errors.theirs.value, errors.verdict) == (9, "model ahead")


def test_a_table_is_safe_to_open_and_reads_back_as_it_was(tmp_path):
    films = pd.DataFrame(
        {"patient": ["007", "=cmd", "'a", "NA"], "digest": ["1e5"] * 4, "score": [1 / 3, -1, np.nan, 0]}
    ).assign(decision="1", learnt="", signature="0012", cohort="2020")
    write_table(films, tmp_path / "films.csv")
    content = (tmp_path / "films.csv").read_bytes()
    assert b"\n'=cmd" in content
    pd.testing.assert_frame_equal(parse_table(content), films, check_exact=True, check_dtype=False)
