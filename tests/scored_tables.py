"""Made-up scored tables and manifests, for tests that need no trained model."""

from pathlib import Path

import cv2
import numpy as np
import pandas as pd
import yaml

from mavidh.data.columns import prediction_column, reading_column, repeat_column
from mavidh.imaging.preprocess import Preprocessing
from mavidh.inference.manifest import Manifest
from mavidh.tasks.scale import Scale
from mavidh.tasks.task import Task

BRIXIA, EXTENT, OPACITY, MRALE, CLASSES = map(
    Scale.read, ("brixia", "extent", "opacity", "mrale", "severity")
)
_PREPROCESSING = Path(__file__).parents[1] / "conf/preprocess/paper.yaml"
_PICTURE = cv2.imencode(".jpg", np.tile(np.arange(160, dtype=np.uint8), (160, 1)))[1].tobytes()


def manifest(scale=None, **fields):
    """Of a rating model on `scale`, or of a binary one."""
    usual = {"findings": [], "threshold": None if scale else 0.5, "lineage": {"run": "0" * 32}}
    usual |= {"task": Task(scale), "scales": [scale] if scale else []}
    return Manifest(Preprocessing(**yaml.safe_load(_PREPROCESSING.read_text())), **usual | fields)


def scored(target=None, *, rated=(), predicted=(), readers="", labels=True, dates=False, patients=40, seed=0):
    """Three films a patient, as a model of the scale `target` scored them; with none, a binary model."""
    rng, patient = np.random.default_rng(seed), np.repeat(np.arange(patients), 3)
    illness = (rng.random(patients)[patient] + rng.normal(0, 0.1, len(patient))).clip(0, 1)
    ill = pd.Series(illness).groupby(patient).transform("mean") + rng.normal(0, 0.15, patients)[patient] > 0.5
    day = np.tile([0.0, 4, 9], patients)

    def seen(noise, low=0, high=1):
        return low + (high - low) * (illness + rng.normal(0, noise, len(illness))).clip(0, 1)

    columns = {
        "name": [f"film-{row}.png" for row in range(len(patient))],
        "row": np.arange(len(patient)) + 2,
        "patient": [f"id-{number:03}" for number in patient],
        "label": 1.0 * ill if labels else np.nan,
        "went_icu": np.nan,
        "day": day,
        "projection": np.where(seen(0.4) > 0.5, "AP", "PA"),
        "sex": rng.choice(["F", "M"], patients)[patient],
        "icu_admission": np.where(ill & dates, 1 - day, np.nan),
        "icu_release": np.where(ill & dates, 8 - day, np.nan),
        "digest": [f"digest-{row}" for row in range(len(patient))],
        "score": seen(0.1),
        "file": "",
        "reason": "",
        "picture": _PICTURE,
    }
    for scale in rated:
        readings = {reader: seen(0.08, *scale.total_range).round() for reader in readers or "a"}
        columns[scale.name] = np.mean(list(readings.values()), axis=0)
        columns |= {reading_column(scale.name, reader): readings[reader] for reader in readers}
    columns |= {prediction_column(scale.name): seen(0.1, *scale.total_range) for scale in predicted}
    if target:
        low, high = target.total_range
        columns[prediction_column(target.name)] = low + (high - low) * columns["score"]
    return pd.DataFrame(columns)


def out_of_fold(films, repeats=2, folds=4, seed=0):
    """The table with folds by patient, and each repeat's answers scattered about its own."""
    rng, patient, columns = np.random.default_rng(seed), pd.factorize(films["patient"])[0], {}
    for repeat in range(repeats):
        columns[f"fold_{repeat}"] = rng.permutation(patient.max() + 1)[patient] % folds
    for column in films.filter(regex="^(score|predicted_)"):
        answers = films[column].to_numpy() * rng.uniform(0.8, 1, (repeats, len(films)))
        columns[column] = answers.mean(0)
        columns |= {repeat_column(column, repeat): answers[repeat] for repeat in range(repeats)}
    return films.drop(columns=["file", "picture"]).assign(**columns)
