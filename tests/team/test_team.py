"""Alice trains and sweeps, Bob promotes, and they share nothing but the services of docker/compose.yaml."""

import re
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
import requests
from botocore.exceptions import ClientError
from harness import QUICK_EVALUATION, SMALL_DEMO, copy_checkout, post_files, wait_until

pytestmark = pytest.mark.team

NAME = "mavidh-demo"
RECIPE = (*SMALL_DEMO, *QUICK_EVALUATION)
OUTAGE_SECONDS = 60


@pytest.fixture(scope="module")
def first_version(team):
    """Its training loses the tracking server for a minute."""
    with ThreadPoolExecutor(1) as background:
        training = background.submit(team.run, "alice", "mavidh", "run", *RECIPE)
        wait_until(lambda: training.done() or any(team.home("alice").glob("outputs/segmenter/*/*/last.ckpt")))
        assert not training.done(), training.result()
        team.stop("tracking")
        time.sleep(OUTAGE_SECONDS)
        assert not training.done(), training.result()
        team.start("tracking")
        return training.result()


def test_the_compose_file_has_no_default_secret_and_no_open_port(team):
    for name in team.secrets.keys() - {"alice", "bob"}:
        without = team.compose({each: value for each, value in team.secrets.items() if each != name})
        assert without.returncode and name in without.stderr
    ports = [port for each in team.config["services"].values() for port in each.get("ports", [])]
    assert [port["host_ip"] for port in ports] == ["127.0.0.1"] * 4


def test_the_ui_lists_runs_behind_a_proxy_with_tls(team):
    def search(origin):
        url = f"{team.url(5000)}/ajax-api/2.0/mlflow/runs/search"
        login = ("alice", team.secrets["alice"])
        return requests.post(url, json={"experiment_ids": ["0"]}, auth=login, headers={"Origin": origin})

    assert search("https://mlflow.example.org").status_code == 200
    assert search("https://other.example.org").status_code == 403


def test_training_outlasts_the_tracking_server(team, first_version):
    assert f"Registered {NAME} version 1" in first_version
    assert team.sql("SELECT DISTINCT status FROM runs") == ["FINISHED"]
    epochs = team.sql("SELECT step FROM metrics WHERE key = 'segmenter/validation_dice' ORDER BY step")
    assert epochs == [str(epoch) for epoch in range(1, 21)]
    assert any(key.endswith("/report.html") for key in team.objects("mlflow"))
    assert not [*team.home("alice").glob("mlflow.db*"), *team.home("alice").glob("mlruns")]


def test_two_workers_sweep_with_their_study_in_postgresql(team, first_version):
    grid = ("-m", "scorer.C=0.1,0.3,1,3", "hydra/launcher=submitit_local")
    printed = team.run("alice", "mavidh", "fit", *RECIPE, *grid, **team.passwords_in_uris("alice"))
    assert "4 finished" in printed
    assert team.sql("SELECT state FROM trials", "optuna") == ["COMPLETE"] * 4
    children = "SELECT status FROM runs JOIN tags USING (run_uuid) WHERE key = 'mavidh.trial'"
    assert team.sql(children) == ["FINISHED"] * 4
    assert len(list(team.home("alice").glob("outputs/sweeps/**/*_submitted.pkl"))) == 2


def test_the_model_server_follows_what_another_member_promotes(team, first_version, films):
    def answer():
        return post_files(team.url(5001), films[1])[0]

    team.run("alice", "mavidh", "run", *RECIPE, "scorer.C=0.5", **team.passwords_in_uris("alice"))
    assert "now the champion" in team.run("bob", "mavidh", "promote", 1)
    team.start("model")
    first = answer()
    assert (first["status"], first["model_version"]) == ("ok", "1")
    assert "latency ratio" in team.run("bob", "mavidh", "promote", "gate.max_latency_ratio=10")
    wait_until(lambda: answer()["model_version"] == "2")
    assert answer()["score"] != first["score"]
    team.run("alice", "mavidh", "rollback")
    wait_until(lambda: answer() == first)
    moves = re.findall(r"move \d: version (.*) at ", team.run("bob", "mavidh", "models"))
    assert moves == ["1 promoted by bob", "2 promoted by bob", "1 rolled back by alice"]


def test_dvc_carries_the_weights_to_another_member(team, first_version):
    alice, bob = team.home("alice"), team.home("bob")
    copy_checkout(alice)
    team.run("alice", "git", "init")
    team.run("alice", "python", "-c", "import s3fs; s3fs.S3FileSystem().mkdir('dvc')")
    team.run("alice", "dvc", "remote", "add", "--default", "team", "s3://dvc")
    team.run("alice", "dvc", "repro", "train-segmenter")
    team.run("alice", "dvc", "push")
    team.run("alice", "git", "add", "--all")
    team.run(
        "alice", "git", "-c", "user.name=Alice", "-c", "user.email=a@example.org", "commit", "-m", "Train"
    )

    team.run("bob", "git", "clone", alice, ".")
    team.run("bob", "dvc", "pull", "train-segmenter")
    (weights,) = bob.glob("pipeline/segmenter/**/segmenter.onnx")
    assert weights.read_bytes() == (alice / weights.relative_to(bob)).read_bytes()


def test_each_password_opens_only_its_own_store(team, first_version):
    with pytest.raises(ClientError, match="AccessDenied"):
        team.s3("dvc").put_object(Bucket="mlflow", Key="model", Body=b"")
    assert "permission denied" in team.run(
        "alice", "psql", "-U", "optuna", "-d", "mlflow", "-c", "", status=2
    )


def test_a_wrong_password_is_refused_in_one_line(team, first_version):
    (line,) = team.run("bob", "mavidh", "models", status=2, MLFLOW_TRACKING_PASSWORD="hunter2").splitlines()
    assert "MLFLOW_TRACKING_PASSWORD" in line and "hunter2" not in line
    sweep = ("mavidh", "fit", *RECIPE, "-m", "scorer.C=5,7")
    line = team.run("alice", *sweep, status=2, PGPASSWORD="hunter2").splitlines()[-1]
    assert "MAVIDH_OPTUNA_STORAGE" in line and "password authentication failed" in line


def test_no_secret_was_printed_logged_or_stored(team, first_version):
    """Last, so that it reads what every other test left."""
    files = [*team.folder.glob("*.log"), *team.home("alice").rglob("*"), *team.home("bob").rglob("*")]
    places = {str(file): file.read_bytes() for file in files if file.is_file()} | team.objects("mlflow")
    places["the terminal"] = "".join(team.transcript).encode()
    places |= {name: team.postgres("pg_dump", name).encode() for name in ("mlflow", "optuna")}
    assert b"scorer.C" in places["mlflow"] and any(name.endswith("config.json") for name in places)
    secret = re.compile("|".join(team.secrets.values()).encode())
    assert [name for name, content in places.items() if secret.search(content)] == []
