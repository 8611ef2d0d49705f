import contextlib
import http.server
import os
import shutil
import sqlite3
import subprocess
import sys
import threading

import pytest
import requests
from harness import CANDIDATE, SCRIPTS, cli, free_port, model_server, post_files, server
from mlflow.store.tracking.dbmodels.models import SqlDataset
from sqlalchemy import event
from sqlalchemy.orm import Session

import mavidh
from mavidh.errors import MavidhError, redact
from mavidh.project import local_database, project_root
from mavidh.tracking.runs import Run
from mavidh.tracking.store import client

NEW_RUN = "from mavidh.tracking.runs import Run; Run.create('race', None, config={}, tags={})"


def contents(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*")}


def dump(folder):
    with contextlib.closing(sqlite3.connect(folder / "mlflow.db")) as connection:
        return [line for line in connection.iterdump() if '"params"' not in line]


@pytest.fixture
def copy(trained_project, tmp_path, monkeypatch):
    folder = tmp_path / "a copy, 100% (ü) #2?"
    shutil.copytree(trained_project, folder, ignore=shutil.ignore_patterns("outputs"))
    monkeypatch.chdir(folder)
    return folder


def test_a_subfolder_uses_the_store_above_it(copy, demo_run, films, monkeypatch):
    (below := copy / "notebooks").mkdir()
    monkeypatch.chdir(below)
    assert project_root() == copy
    assert "Registered" in cli("register", demo_run.id).out
    assert mavidh.load(CANDIDATE).score(films[0]).score is not None
    assert not list(below.iterdir())
    assert "MLFLOW_TRACKING_URI" not in os.environ


def test_a_copy_never_writes_into_the_original(copy, trained_project, demo_run):
    before = contents(trained_project)
    (notes := copy / "notes").mkdir()
    (notes / "note.txt").write_text("from the copy")
    demo_run.log_folder(notes)
    Run.create("mavidh-demo", None, config={}, tags={})
    assert contents(trained_project) == before
    assert len(list((copy / "mlruns").rglob("note.txt"))) == 1
    assert not [line for line in dump(copy) if f"{trained_project}/mlruns" in line]


def test_a_moved_project_keeps_its_runs_and_versions(copy, demo_run, pipeline, films, monkeypatch):
    config = demo_run.config()
    monkeypatch.chdir(copy.rename(copy.with_name("moved")))
    assert mavidh.load(CANDIDATE).score(films[1]).score == pipeline.score(films[1]).score
    assert demo_run.config() == config


def test_an_outage_does_not_pass_for_a_missing_artifact(tmp_path, monkeypatch):
    def unreachable(*_):
        raise ConnectionError("the store is down")

    monkeypatch.chdir(tmp_path)
    run = Run.create("ward", None, config={}, tags={})
    with pytest.raises(MavidhError, match="has no card"):
        run.read("card.html")
    monkeypatch.setattr(client(), "download_artifacts", unreachable)
    with pytest.raises(ConnectionError):
        run.config()


def test_the_variable_names_another_store(project, tmp_path, monkeypatch):
    before = contents(project)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{tmp_path}/team/runs.db")
    assert Run.create("elsewhere", None, config={"a": 1}, tags={}).config() == {"a": 1}
    assert local_database().is_file() and list((tmp_path / "team" / "mlruns").rglob("config.json"))
    assert contents(project) == before


def test_a_damaged_store_is_named_and_left_alone(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mlflow.db").write_text("no database " * 20)
    (line,) = cli("evaluate", "0" * 32, status=2).err.splitlines()
    assert "mlflow.db" in line and "not a database" in line
    assert (tmp_path / "mlflow.db").read_text() == "no database " * 20


@pytest.fixture
def refusing_port():
    class Refuse(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_error(401)

    with http.server.HTTPServer(("127.0.0.1", 0), Refuse) as refusing:
        refusing.RequestHandlerClass.log_message = lambda *_: None
        threading.Thread(target=refusing.serve_forever, args=(0.01,)).start()
        yield refusing.server_port
        refusing.shutdown()


@pytest.mark.parametrize("command", [["register", "0" * 32], ["ui"]])
@pytest.mark.parametrize("cause", ["refused the credentials", "Connection refused"])
def test_a_remote_store_fails_in_one_line(project, refusing_port, monkeypatch, command, cause):
    port = refusing_port if "credentials" in cause else free_port()
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://me:hunter2@127.0.0.1:{port}")
    result = cli(*command, status=2)
    (line,) = result.err.splitlines()
    assert cause in line and f"127.0.0.1:{port}" in line
    assert "hunter2" not in line + result.out


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("at https://me:hunter2@host/api failed", "at https://***@host/api failed"),
        ("postgresql://me:a/b@c@host:5432/db", "postgresql://***@host:5432/db"),
        ('{"a": "https://token@host", "b": "x@y"}', '{"a": "https://***@host", "b": "x@y"}'),
        ("https://host/w.pt?v=1&X-Amz-Signature=abc", "https://host/w.pt?v=1&X-Amz-Signature=***"),
        ("http://host:80/a@b models:/m@champion file:///a@b", None),
    ],
)
def test_credentials_are_redacted(text, shown):
    assert redact(text) == (shown or text)


@pytest.mark.slow
def test_four_processes_create_the_store_together(tmp_path):
    racers = [subprocess.Popen([sys.executable, "-c", NEW_RUN], cwd=tmp_path) for _ in range(4)]
    assert [each.wait() for each in racers] == [0] * 4
    assert len(list((tmp_path / "mlruns" / "race").glob("*/artifacts/config.json"))) == 4


def test_a_run_names_its_dataset_though_a_parallel_job_adds_it_first(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tags = {"data.training": "ward", "data.training_hash": "abc"}
    runs, raced = [], threading.Event()

    def race(session, *_):
        if not raced.is_set() and any(isinstance(row, SqlDataset) for row in session.new):
            raced.set()
            runs.append(Run.create("race", None, config={}, tags=tags))

    event.listen(Session, "before_flush", race)
    try:
        runs.append(Run.create("race", None, config={}, tags=tags))
    finally:
        event.remove(Session, "before_flush", race)
    inputs = [client().get_run(run.id).inputs.dataset_inputs for run in runs]
    assert [[each.dataset.name for each in of_run] for of_run in inputs] == [["ward"], ["ward"]]


@pytest.mark.slow
def test_the_ui_and_bare_mlflow_serve_a_moved_project(copy, demo_run, pipeline, films, monkeypatch):
    config = demo_run.config()
    moved = copy.rename(copy.with_name("moved"))
    monkeypatch.chdir(moved)
    with server(SCRIPTS / "mavidh", "ui", ready="/health", cwd=moved / "mlruns") as url:
        assert "MLflow" in requests.get(url).text
        artifact = {"run_id": demo_run.id, "path": "config.json"}
        assert requests.get(f"{url}/get-artifact", artifact).json() == config
        assert "--port" in cli("ui", "--port", url.rpartition(":")[2], status=2).err
    with model_server(CANDIDATE) as url:
        assert post_files(url, films[1])[0]["score"] == pytest.approx(pipeline.score(films[1]).score)
