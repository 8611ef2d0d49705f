"""A short study on Cohen's films and V7's masks. $MAVIDH_CACHE_DIR keeps its work between test runs."""

import contextlib
import os

import pytest
from harness import QUICK_EVALUATION, cli

import mavidh


@pytest.fixture(scope="session")
def short_study(data_dir, tmp_path_factory):
    cache = os.environ.get("MAVIDH_CACHE_DIR") or tmp_path_factory.mktemp("cache")
    recipe = "data=cohen", "masks=v7", "segmenter=slim", "segmenter.epochs=30"
    return f"data_dir={data_dir}", f"cache_dir={cache}", *recipe


@pytest.fixture(scope="session")
def real_project(short_study, tmp_path_factory):
    """Version 1 of `mavidh` is the study's model. Tests may add versions and move aliases."""
    folder = tmp_path_factory.mktemp("study")
    with contextlib.chdir(folder):
        cli("run", *short_study, *QUICK_EVALUATION)
    return folder


@pytest.fixture(scope="session")
def real_pipeline(real_project):
    with contextlib.chdir(real_project):
        return mavidh.load("models:/mavidh/1")
