import contextlib
import os
from pathlib import Path

import cv2
import pytest
from harness import CANDIDATE, SMALL_DEMO, cli

import mavidh
from mavidh.data.phantoms import draw_phantom

pytest_plugins = ["registry_fixtures"]

# No test may reach a developer's own store or cluster.
for _name in ("MLFLOW_TRACKING_URI", "MAVIDH_OPTUNA_STORAGE", "DVC_ROOT", "RAY_ADDRESS"):
    os.environ.pop(_name, None)


@pytest.fixture(scope="session")
def trained_project(tmp_path_factory):
    """A folder in which a small demo has run. Tests may add runs to it, but move none of its aliases."""
    folder = tmp_path_factory.mktemp("project")
    with contextlib.chdir(folder):
        cli("run", *SMALL_DEMO)
    return folder


@pytest.fixture
def project(trained_project, monkeypatch):
    monkeypatch.chdir(trained_project)
    return trained_project


@pytest.fixture
def new_project(trained_project, tmp_path, monkeypatch):
    """An empty store. Gives the small demo's overrides, with the trained project's cache."""
    monkeypatch.chdir(tmp_path)
    return (*SMALL_DEMO, f"cache_dir={trained_project / 'outputs'}")


@pytest.fixture(scope="session")
def demo_run(trained_project):
    from mavidh.tracking.runs import Run

    with contextlib.chdir(trained_project):
        return Run(mavidh.load(CANDIDATE).manifest.lineage["run"])


@pytest.fixture(scope="session")
def phantoms(trained_project):
    """The small demo's folder of phantoms, with `training.csv` and `validation.csv`."""
    return next(trained_project.glob("outputs/phantoms/*-20-12"))


@pytest.fixture(scope="session")
def pipeline(trained_project):
    with contextlib.chdir(trained_project):
        return mavidh.load(CANDIDATE)


@pytest.fixture(scope="session")
def films(tmp_path_factory):
    """Three phantoms' files, from clear to severe."""
    folder = tmp_path_factory.mktemp("films")
    for name, severity in {"0-clear": 0.0, "1-moderate": 0.5, "2-severe": 0.95}.items():
        cv2.imwrite(str(folder / f"{name}.png"), draw_phantom(500, severity=severity).pixels)
    return sorted(folder.iterdir())


@pytest.fixture(scope="session")
def data_dir():
    if not os.environ.get("MAVIDH_DATA_DIR"):
        pytest.skip("MAVIDH_DATA_DIR is not set")
    return Path(os.environ["MAVIDH_DATA_DIR"]).resolve()
