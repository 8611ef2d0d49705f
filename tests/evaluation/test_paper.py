import re

import cv2
import numpy as np
import pandas as pd
import pytest
from harness import cli

from mavidh.data.phantoms import draw_phantom
from mavidh.tracking.runs import Run
from mavidh.tracking.store import client


def analyse(data_dir):
    result = cli("run", "experiment=paper-features", f"data_dir={data_dir}", "evaluation.resamples=200")
    return Run(re.search(r"run (\w{32})", result.out)[1]), result.out


@pytest.fixture
def made_up_data(tmp_path, monkeypatch):
    """In the published layout. Feature `a` tells the label, but Hannover's is shifted far from Cohen's."""
    monkeypatch.chdir(tmp_path)
    for folder in ("published/preprocessed", "hannover/png"):
        (tmp_path / folder).mkdir(parents=True)
        cv2.imwrite(f"{folder}/h0.png", draw_phantom(0, severity=0.5, size=512).pixels)
    names, rng = [f"h{number}" for number in range(24)], np.random.default_rng(0)
    dates = {"icu_admission_offset": [0] * 12 + [None] * 12, "icu_release_offset": None}
    table = {"patient_id": np.arange(24) // 2, "image_id": names, "projection": "ap", **dates}
    pd.DataFrame(table).to_csv("hannover/data.csv")
    tables = {
        "1-2_icu_18feat": 1,
        "1-2_not_icu_18feat": 0,
        "hanno_icu_selected_preproc_last": 11,
        "hanno_non_icu_selected_preproc_last": 10,
    }
    for name, level in tables.items():
        pd.DataFrame({"a": rng.normal(level, 0.01, 12), "b": 0.0}).to_csv(f"published/{name}.csv")
    for name, listed in zip(list(tables)[2:], (names[:12], names[12:]), strict=True):
        (tmp_path / f"published/{name}.txt").write_text("".join(f"{each}.png," for each in listed))
    origins = [
        (f"{name}.csv", row, f"h{2 * row}.jpg" if row < 2 else "own.jpg")
        for name in list(tables)[:2]
        for row in range(12)
    ]
    pd.DataFrame(origins, columns=["table", "row", "filename"]).to_csv("published/training-rows.csv")
    return tmp_path


def test_the_analysis_keeps_its_variants_apart_and_registers_nothing(made_up_data):
    run, _ = analyse(made_up_data)
    expected = {
        "tree/validation_accuracy": 1,
        "training_statistics/tree/validation_accuracy": 0.5,
        "training_films": 24,
        "leak_free/training_films": 20,
        "leak/validation_films": 2,
        "leak/validation_films_of_training_patients": 4,
        "preprocessing/published_is_unprocessed": 1,
    }
    assert {name: run.metrics[name] for name in expected} == expected
    assert run.metrics["preprocessing/correlation"] > 0.95
    assert all(run.read(f"{name}.png") for name in ("tree/tree", "tree/confusion", "validation/groups"))
    assert not client().search_registered_models()


def test_the_analysis_says_what_it_lacks(made_up_data):
    (made_up_data / "published/training-rows.csv").unlink()
    (made_up_data / "published/preprocessed/h0.png").unlink()
    run, printed = analyse(made_up_data)
    assert "training-rows.csv" in printed and not any(name.startswith("leak") for name in run.metrics)
    (made_up_data / "published/1-2_icu_18feat.csv").unlink()
    assert "mavidh download" in cli("run", "experiment=paper-features", "data_dir=.", status=2).err


@pytest.mark.real_data
def test_the_papers_numbers(data_dir, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    metrics = analyse(data_dir)[0].metrics
    quartiles = {
        "not_icu": (0.027, 0.102, 0.223),
        "near_admission": (0.370, 0.468, 0.573),
        "in_icu": (0.344, 0.496, 0.612),
        "near_release": (0.324, 0.445, 0.579),
    }
    expected = {
        "tree/train_accuracy": 0.82,
        "tree/cv_accuracy": 0.73,
        "tree/validation_accuracy": 0.7727,
        "validation/auroc": 0.872,
        "validation/ap_films/auroc": 0.800,
        "validation/trend/follows": 1,
        "validation/peer_bsnet/auroc": 0.904,
        "validation/peer_bsnet/ap_films/auroc": 0.758,
        "validation/control_projection/auroc": 0.870,
        "training_statistics/tree/validation_accuracy": 0.708,
        "training_statistics/validation/auroc": 0.886,
        "training_statistics/validation/ap_films/auroc": 0.816,
        "preprocessing/published_is_unprocessed": 1,
    }
    for group, values in quartiles.items():
        expected |= {
            f"validation/groups/{group}_{name}": each
            for name, each in zip(("q1", "median", "q3"), values, strict=True)
        }
    if (data_dir / "published/training-rows.csv").exists():
        expected |= {
            "leak/training_films": 56,
            "leak/validation_films": 39,
            "leak/validation_films_of_training_patients": 73,
            "leak_free/training_films": 44,
            "leak_free/validation/auroc": 0.873,
            "leak_free/validation/ap_films/auroc": 0.708,
        }
    assert {name: metrics[name] for name in expected} == pytest.approx(expected, abs=5e-4)
    assert metrics["preprocessing/correlation"] > 0.95
