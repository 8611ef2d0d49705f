import shutil
from pathlib import Path

import pytest
from harness import cli


@pytest.fixture(scope="session")
def bundle(trained_project, demo_run, tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(trained_project)
        return demo_run.download("bundle", tmp_path_factory.mktemp("model"))


@pytest.fixture
def score(bundle, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda *arguments, status=0: cli("score", *arguments, "--model", bundle, status=status)


@pytest.fixture
def ward(films, tmp_path, monkeypatch):
    """A folder with clear.png, moderate.png and severe.png, in the working folder."""
    monkeypatch.chdir(tmp_path)
    Path("ward").mkdir()
    for film in films:
        shutil.copy(film, Path("ward", film.name.partition("-")[2]))
    return Path("ward")
