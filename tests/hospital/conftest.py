"""A hospital's own films, and a store that holds the demo's model."""

import contextlib
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from harness import QUICK_EVALUATION, SMALL_DEMO, cli

from mavidh.data.phantoms import write_phantom_study


@pytest.fixture(scope="session")
def site_films(tmp_path_factory):
    """Patients that the demo has not seen, with the phantoms' columns, a date, mRALE and a class."""
    folder = tmp_path_factory.mktemp("site")
    write_phantom_study(folder, seed=7, training_patients=0, validation_patients=28)
    films = pd.read_csv(folder / "validation.csv")
    brixia = films.filter(regex="^brixia_.$").sum(axis=1)
    return films.assign(
        file=[folder / file for file in films["file"]],
        patient=films["patient"].str.replace("validation", "site"),
        date=pd.Timestamp("2021-03-01") + pd.to_timedelta(films["day"], "D"),
        mrale=(brixia * 24 / 18).round(),
        severity=np.array(["mild", "moderate", "severe"])[np.digitize(brixia, [5, 11])],
    )


@pytest.fixture(scope="session")
def store(trained_project, tmp_path_factory):
    folder = tmp_path_factory.mktemp("store")
    with contextlib.chdir(folder):
        cli("run", *SMALL_DEMO, f"cache_dir={trained_project / 'outputs'}", *QUICK_EVALUATION)
    return folder


@pytest.fixture(autouse=True)
def _in_store(store, tmp_path, monkeypatch):
    """Version 1 of mavidh-demo is there, and none of the data or the cache that made it."""
    monkeypatch.chdir(shutil.copytree(store, tmp_path / "project"))
    monkeypatch.setattr("mavidh.stages.steadiness.FILMS", 3)  # each is scored a dozen times


@pytest.fixture
def table(site_films):
    """Writes some of the site's rows, with `file`, `patient` and the named columns."""

    def write(name, *columns, rows=slice(None), **more):
        site_films.assign(**more)[rows][["file", "patient", *columns, *more]].to_csv(name, index=False)
        return Path(name)

    return write


@pytest.fixture
def no_training(monkeypatch):
    monkeypatch.delattr("pytorch_lightning.Trainer.fit")
