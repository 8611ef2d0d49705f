import re

import numpy as np
import pandas as pd
import pytest
from harness import CANDIDATE, SMALL_DEMO, cli

from mavidh.evaluation.analyses.pairing import compare_scores, mismatch
from mavidh.tracking.runs import Run


def fit(*overrides):
    return Run(re.search(r"run ([0-9a-f]{32})", cli("fit", *SMALL_DEMO, *overrides).out)[1])


def row(out, section, figure):
    lines = out.partition(f"\n{section}\n")[2].splitlines()
    return next(re.split(r"\s{2,}", line.strip()) for line in lines if line.startswith(f"  {figure}  "))


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    label = np.arange(60) // 2 % 2
    return pd.DataFrame(
        {"digest": [f"d{n}" for n in range(60)], "patient": np.arange(60) // 2, "label": label}
    ).assign(
        score=label + rng.normal(0, 0.3, 60), projection="", brixia=np.nan, extent=np.nan, opacity=np.nan
    )


def test_figures_are_those_that_the_runs_logged(project, demo_run, tmp_path):
    tree = fit("scorer=tree", "scorer.min_samples_leaf=20", "cv.repeats=2")
    cli("evaluate", tree.id)
    out = cli("compare", CANDIDATE, tree.id, "--plots", tmp_path).out
    assert re.search(r"cv\.repeats +1 +2", out) and "seed" not in out
    for section, metric in {"Out of fold": "cv/auroc", "Validation cohort": "validation/auroc"}.items():
        first, second = demo_run.metrics[metric], tree.metrics[metric]
        _, _, a, b, difference, _ = row(out, section, "AUROC")
        assert (a, b) == (f"{first:.3f}", f"{second:.3f}")
        assert float(difference.split()[0]) == pytest.approx(second - first, abs=1e-3)
    assert {each.name for each in tmp_path.iterdir()} == {"cv.png", "validation.png"}


def test_every_kind_of_name_finds_the_run(project, demo_run, tmp_path):
    names = [demo_run.id, f"runs:/{demo_run.id}", "1", "candidate", "models:/mavidh-demo/1"]
    out = cli("compare", *names, "--model", "mavidh-demo", "--plots", tmp_path).out
    assert out.count(demo_run.id) == len(names)
    assert "settings, data and code are the same" in out
    assert row(out, "Out of fold", "AUROC")[4] == "+0.000 (+0.000 to +0.000)"


def test_other_labels_are_not_compared(project, demo_run, tmp_path):
    out = cli("compare", demo_run.id, fit("labels=ratings").id, "--plots", tmp_path, status=1).out
    assert "B is not compared: `labels` differs" in out and "B is not compared: it is not evaluated" in out
    assert "AUROC" not in out and not list(tmp_path.iterdir())


def test_segmenters_are_compared_by_dice(project, demo_run):
    segmenter = Run(demo_run.tags["mavidh.segmenter_run"])
    out = cli("compare", segmenter.id, "models:/mavidh-demo-segmenter/1").out
    assert row(out, "Segmenter's test split", "Dice")[2] == f"{segmenter.metrics['segmenter/test_dice']:.3f}"


@pytest.mark.parametrize(
    ("names", "cause"),
    [(["1"], "from 2"), (["1", "99"], "99"), (["1", "0" * 32], "0" * 32), (["1", "a b"], "a b")],
)
def test_a_bad_name_gets_one_line(project, names, cause):
    (line,) = cli("compare", *names, "--model", "mavidh-demo", status=2).err.splitlines()
    assert cause in line


def test_films_pair_by_content(table):
    shuffled = table.sample(frac=1, random_state=0)
    assert mismatch(shuffled, table) is None
    ((_, same),) = compare_scores(shuffled, table)
    assert (same.difference.low, same.difference.high) == (0, 0)
    ((_, worse),) = compare_scores(shuffled.assign(score=table["score"].to_numpy()), table)
    assert worse.verdict == "model behind"


def test_only_refusals_may_set_cohorts_apart(table):
    assert "cohorts differ" in mismatch(table[2:], table)
    assert "cohorts differ" in mismatch(table[2:], table, refused=(0, 2))
    assert mismatch(table[2:], table, refused=(2, 0)) is None
    assert "labels differ (1 of 60" in mismatch(table.assign(label=[1, *table["label"][1:]]), table)
    ((_, paired),) = compare_scores(table.assign(score=table["score"][5:]), table)
    assert paired.films == 55
