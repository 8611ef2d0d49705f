from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy.stats import pearsonr, spearmanr
from scored_tables import BRIXIA, CLASSES, EXTENT, MRALE, out_of_fold, scored
from sklearn.metrics import cohen_kappa_score

from mavidh.evaluation.analyses.pairing import compare_scores, mismatch
from mavidh.evaluation.metrics import statistics
from mavidh.evaluation.metrics.agreement import agreements
from mavidh.evaluation.metrics.comparison import paired_difference
from mavidh.evaluation.metrics.intervals import auroc_interval, resample
from mavidh.evaluation.metrics.objectives import headline_metrics, lower_is_better, objective_of
from mavidh.evaluation.metrics.out_of_fold import cross_validated_intervals, out_of_fold_metrics
from mavidh.evaluation.report.figures import out_of_fold_figures
from mavidh.evaluation.report.plotting import save
from mavidh.tasks.scale import Scale
from mavidh.tasks.task import Task

OWN = Scale("haze", low=-2, high=8)


def kappa(first, second):
    first, second = np.round(first).astype(int), np.round(second).astype(int)
    return cohen_kappa_score(first, second, labels=range(-2, 26), weights="quadratic")


def measured(films, scale, column=None):
    return agreements(films, [scale], {}, 200)[column or scale.name].metrics()


@pytest.mark.parametrize("scale", [MRALE, CLASSES, OWN], ids=lambda scale: scale.name)
def test_agreement_equals_scipy_and_scikit_learn(scale):
    films = scored(scale, rated=[scale], readers="ab")
    films.loc[:4, scale.name] = np.nan
    found, rated, predicted = (
        measured(films, scale),
        *films.loc[5:, [scale.name, f"predicted_{scale.name}"]].T.values,
    )
    errors = predicted - rated
    expected = {
        "mae": np.abs(errors).mean(),
        "relative_mae": np.abs(errors).mean() / np.ptp(scale.total_range),
        "pearson": pearsonr(rated, predicted)[0],
        "spearman": spearmanr(rated, predicted)[0],
        "kappa": kappa(rated, predicted),
        "bias": errors.mean(),
        "lower_limit": errors.mean() - 1.96 * errors.std(ddof=1),
        "upper_limit": errors.mean() + 1.96 * errors.std(ddof=1),
    }
    expected |= {"accuracy": np.mean(rated.round() == predicted.round())} if scale.classes else {}
    assert found["films"] == 115 and ("accuracy" in found) == bool(scale.classes)
    assert {name: found[name] for name in expected} == pytest.approx(expected)
    assert all(found[f"{name}_low"] < found[name] < found[f"{name}_high"] for name in expected)


def test_kappa_of_a_resample_is_that_of_the_drawn_films():
    films = scored(MRALE, rated=[MRALE], patients=6)  # so few that most of the scale's points are unused
    weights = resample(films["patient"], 5)
    drawn = [films.loc[films.index.repeat(row.astype(int))] for row in weights]
    assert statistics.kappa(weights, films["mrale"], films["predicted_mrale"] + 0.7) == pytest.approx(
        [kappa(part["mrale"], (part["predicted_mrale"] + 0.7)) for part in drawn], abs=1e-9
    )


def test_ratings_that_do_not_vary_have_an_error_and_no_correlation():
    found = measured(scored(MRALE).assign(mrale=0.1), MRALE)
    assert (
        found["mae"] > 0 and found["kappa"] == pytest.approx(0) and not {"pearson", "spearman"} & set(found)
    )


def test_readers_agree_in_pairs_on_the_films_that_they_share():
    films = scored(MRALE, rated=[MRALE], readers="abcd")
    films.loc[60:, "mrale_reader_b"] = films.loc[:30, "mrale_reader_c"] = np.nan
    films.loc[2:, "mrale_reader_d"] = np.nan  # shares too few films with anyone
    pairs = [
        films[[f"mrale_reader_{who}" for who in pair]].dropna().T.values for pair in combinations("abc", 2)
    ]
    found = measured(films, MRALE)
    assert found["readers/mae"] == pytest.approx(np.mean([np.abs(a - b).mean() for a, b in pairs]))
    assert found["readers/pearson"] == pytest.approx(np.mean([pearsonr(*pair)[0] for pair in pairs]))
    assert found["readers/kappa"] == pytest.approx(np.mean([kappa(*pair) for pair in pairs]))
    assert found["readers/mae_low"] < found["readers/mae"] < found["readers/mae_high"]
    assert "readers/mae" not in measured(scored(MRALE, rated=[MRALE], readers="a"), MRALE)


def test_a_peer_is_compared_on_its_own_scale_and_an_unknown_one_is_ranked_on_all():
    films = scored(rated=[BRIXIA, EXTENT], predicted=[BRIXIA, EXTENT])
    films = films.assign(peer_junior=films["brixia"] + 1, peer_ours=films["score"])
    brixia, extent = measured(films, BRIXIA), measured(films, EXTENT)
    assert brixia["peer_junior/mae"] == 1 and "readers/mae" not in brixia and "peer_ours/mae" not in brixia
    assert "peer_ours/spearman" in extent and "peer_junior/spearman" not in extent


def test_a_rating_that_is_not_predicted_is_ranked_even_if_only_a_region_has_it():
    films = scored(rated=[MRALE])
    films["mrale_left"] = films["mrale"] / 2
    expected = pytest.approx(spearmanr(films["mrale"], films["score"])[0])
    assert list(agreements(films, [MRALE, BRIXIA], {}, 100)) == ["mrale"]
    assert measured(films, MRALE)["spearman"] == expected and "mae" not in measured(films, MRALE)
    assert measured(films.assign(mrale=np.nan), MRALE, "mrale_left")["spearman"] == expected


def test_a_rating_task_is_measured_on_its_rated_films_in_each_repeat():
    table = out_of_fold(scored(MRALE, rated=[MRALE], labels=False))
    table.loc[:5, "mrale"] = np.nan
    found, rated = out_of_fold_metrics(table, Task(MRALE), [MRALE, BRIXIA], None), table[6:]
    errors = [(rated[f"predicted_mrale@{repeat}"] - rated["mrale"]).abs() for repeat in (0, 1)]
    by_fold = pd.concat(errors[repeat].groupby(rated[f"fold_{repeat}"]).mean() for repeat in (0, 1))
    assert (found["cv/films"], found["cv/patients"]) == (114, 38)
    assert found["cv/mrale_mae"] == pytest.approx(np.mean(errors)) == 24 * found["cv/mrale_relative_mae"]
    assert found["cv/mrale_mae_standard_error"] == pytest.approx(by_fold.std() / 2)
    assert found["cv/mrale_kappa"] == pytest.approx(
        np.mean([kappa(rated["mrale"], rated[f"predicted_mrale@{repeat}"]) for repeat in (0, 1)])
    )
    assert found["cv/mrale_kappa_standard_error"] > 0 and not any("auroc" in name for name in found)
    kept = cross_validated_intervals(table, Task(MRALE), 100)
    assert kept["cv/mrale/mae_low"] < kept["cv/mrale/mae"] == pytest.approx(kept["cv/mrale_mae"])


def test_a_rating_task_with_labels_has_an_auroc_and_no_brier_score():
    table = out_of_fold(scored(MRALE, rated=[MRALE]))
    found = out_of_fold_metrics(table, Task(MRALE), [MRALE], None)
    assert found["cv/auroc"] == auroc_interval(table).value and not {"cv/brier", "cv/accuracy"} & set(found)
    assert "cv/auroc" not in out_of_fold_metrics(table.assign(label=1), Task(MRALE), [MRALE], None)


@pytest.mark.parametrize(
    ("scale", "objective", "figures"),
    [
        (None, "cv/auroc", ["confusion", "boxes"]),
        (MRALE, "cv/mrale_mae", ["scatter", "bland_altman"]),
        (CLASSES, "cv/severity_kappa", ["confusion", "boxes"]),
    ],
)
def test_each_kind_of_task_has_its_objective_figures_and_paired_difference(
    scale, objective, figures, tmp_path
):
    task, scales = Task(scale), [scale] if scale else [EXTENT, BRIXIA]
    films = scored(scale, rated=scales, predicted=scales)
    table = out_of_fold(films)
    found, shown = out_of_fold_metrics(table, task, scales, 0.5), headline_metrics(task, scales)
    assert shown[0] == objective_of(task) == objective and {*shown, f"{objective}_standard_error"} <= set(
        found
    )
    assert scale or shown == ["cv/auroc", "cv/ap_films/auroc", "cv/brixia_spearman"]
    drawn = out_of_fold_figures(table, task, None if scale else 0.5)
    assert list(drawn) == figures
    for name, figure in drawn.items():
        save(figure, tmp_path / f"{name}.png")

    shuffled = films.sample(frac=1, random_state=0)
    better, same = paired_difference(films, shuffled, task), paired_difference(films, films, task)
    assert 0 < better.low < better.value < better.high and (same.low, same.high) == (0, 0)
    if task.kind == "continuous":
        errors = [
            np.abs(side["predicted_mrale"].values - films["mrale"]).mean() for side in (shuffled, films)
        ]
        assert better.value == pytest.approx((errors[0] - errors[1]) / 24)


def test_errors_are_lower_when_better():
    lower = [
        "cv/a_mae",
        "cv/a_relative_mae",
        "cv/a_kappa_standard_error",
        "cv/a/mae_high",
        "ward/refusal_rate",
    ]
    higher = [
        "cv/a_kappa",
        "cv/a_pearson",
        "cv/mae_spearman",
        "cv/mae/kappa",
        "ward/auroc_refusals_as_errors",
    ]
    assert all(map(lower_is_better, [*lower, "cv/brier"])) and not any(map(lower_is_better, higher))


def test_rating_models_are_compared_on_the_ratings_that_they_share():
    films = scored(OWN, rated=[OWN]).drop(columns="label")
    worse = films.assign(predicted_haze=films["predicted_haze"] + 3).sample(frac=1, random_state=0)
    assert mismatch(worse, films) is None
    verdicts = {name: found.verdict for name, found in compare_scores(worse, films, [OWN])}
    assert verdicts == {
        "Spearman, haze": "no clear difference",
        "MAE, haze": "model behind",
        "Weighted kappa, haze": "model behind",
    }
    binary = scored(rated=[OWN])
    assert mismatch(binary, films) is None
    assert list(dict(compare_scores(binary, films, [OWN]))) == ["Spearman, score and haze"]
    rerated = films.assign(haze=films["haze"] + (films.index < 2))
    assert mismatch(rerated, films) == "the ratings of haze differ (2 of 120 films)"
