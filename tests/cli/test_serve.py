import base64
import contextlib
import json
import shutil
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection

import pytest
import requests
from harness import cli, environment, free_port, post_files, running, server, wait_until

import mavidh
from mavidh.errors import MavidhError
from mavidh.serving.follower import Follower

NAME = "mavidh-demo"


def test_the_server_follows_the_champion_and_fails_no_request(crown, damage, registry, films):
    crown(1)
    damage(3)
    expected = {each: mavidh.load(f"models:/{NAME}/{each}").score(films[1]).score for each in "12"}
    log, answers, stop = registry / "log", [], threading.Event()

    def ask(url):
        while not stop.wait(0.05):
            answers.extend(post_files(url, films[1]))

    def wait_for(version):
        wait_until(lambda: any(each.done() for each in asking) or answers[-1]["model_version"] == version)

    with (
        log.open("w") as errors,
        server("mavidh", "serve", "--model", NAME, "--max-body", 1, stderr=errors) as url,
        ThreadPoolExecutor(2) as clients,
    ):
        check_bad_requests(url, films[0])
        answers.extend(post_files(url, films[1]))
        asking = [clients.submit(ask, url) for _ in range(2)]
        try:
            crown(2)
            wait_for("2")
            crown(3)
            wait_until(lambda: "Still serving mavidh-demo/2" in log.read_text())
            cli("rollback")
            cli("rollback")
            wait_for("1")
        finally:
            stop.set()
        for each in asking:
            each.result()
    assert "scorer.onnx is damaged" in log.read_text() and "SECRET" not in log.read_text()
    assert {each["model_version"] for each in answers} == {"1", "2"}
    assert all(each["score"] == pytest.approx(expected[each["model_version"]]) for each in answers)


def check_bad_requests(url, film):
    def post(body, kind="application/json"):
        response = requests.post(f"{url}/invocations", body, headers={"Content-Type": kind}, timeout=60)
        assert "SECRET" not in response.text
        return response

    image = base64.b64encode(film.read_bytes()).decode()
    for body in (
        {"inputs": {"image": [image]}},
        {"dataframe_split": {"columns": ["image"], "data": [[image]]}},
    ):
        assert post(json.dumps(body)).json()["predictions"][0]["status"] == "ok"
    for body in ('{"dataframe_records": [{"film": "SECRET"}]}', '{"SECRET": 1}', "SECRET", '["SECRET"]'):
        assert post(body).status_code == 400 and "dataframe_records" in post(body).json()["message"]
    assert post("film\nSECRET", "text/csv").status_code == 400
    assert post("SECRET", "image/png").status_code == post("SECRET", None).status_code == 415
    too_large = "SECRET" * 200_000
    assert post(too_large).status_code == post(iter([too_large.encode()])).status_code == 413
    assert "limit of 1 MB" in post(too_large).text


def test_a_port_that_cannot_be_used_is_named(crown):
    crown(1)
    assert "port 70000" in cli("serve", "--model", NAME, "--port", 70000, status=2).err


@pytest.mark.parametrize("option", ["--max-body=0", "--max-queue=0", "--timeout=nan", "--upload-timeout=-1"])
def test_a_limit_must_be_positive(option):
    assert f"{option.partition('=')[0]} must be above 0" in cli("serve", option, status=2).err


def test_a_restored_store_is_followed_and_a_parents_is_not(crown, registry):
    database, backup, log = registry / "mlflow.db", registry / "backup", []
    crown(1)
    shutil.copy(database, backup)
    crown(2)
    follower = Follower(f"models:/{NAME}@champion", log.append)
    follower.refresh()

    database.rename(registry.parent / database.name)
    with pytest.raises(MavidhError, match=f"{database} is gone"):
        follower.refresh()
    assert follower.pipeline.version == "2" and not database.exists()

    shutil.copy(backup, database)
    follower.refresh()
    assert log[-2:] == [f"The store {database} was replaced", f"Serving {NAME}/1"]


@pytest.mark.slow
def test_sigterm_answers_what_is_in_hand_and_waits_for_no_stalled_client(crown, registry, films):
    crown(1)
    port, log, content = free_port(), registry / "log", films[0].read_bytes()

    def begin(length):
        connection = stack.enter_context(contextlib.closing(HTTPConnection("127.0.0.1", port, timeout=60)))
        connection.request("POST", "/score", content[:100], {"Content-Length": str(length)})
        return connection

    def get(path):
        return requests.get(f"http://127.0.0.1:{port}{path}", timeout=60)

    with contextlib.ExitStack() as stack:
        errors = stack.enter_context(log.open("w"))
        process = stack.enter_context(running("mavidh", "serve", "-m", NAME, "-p", port, stderr=errors))
        wait_until(lambda: "Listening" in log.read_text(), process)
        assert get("/ready").ok
        finishing, stalled, trickling = begin(len(content)), begin(10**6), begin(10**6)
        wait_until(lambda: "mavidh_uploads 3" in get("/metrics").text)
        process.terminate()
        deadline = time.monotonic() + 30
        finishing.send(content[100:])
        while process.poll() is None:
            assert time.monotonic() < deadline
            with contextlib.suppress(ConnectionError):
                trickling.send(b"\0")
            time.sleep(0.5)
        assert json.load(finishing.getresponse())["status"] == "ok"
        assert (process.returncode, stalled.getresponse().status) == (0, 408)
    assert "status=503" in log.read_text() and "Traceback" not in log.read_text()


@pytest.mark.slow
def test_the_server_waits_for_a_registry_and_outlives_it(crown, registry, films):
    crown(1)
    port, log = free_port(), registry / "log"
    store = ["--backend-store-uri", f"sqlite:///{registry}/mlflow.db", "--workers", "1"]
    remote = environment(MLFLOW_TRACKING_URI=f"http://127.0.0.1:{port}")

    def registry_server():
        quiet = environment(MLFLOW_SERVER_ENABLE_JOB_EXECUTION="false")
        return server("mlflow", "server", *store, ready="/health", env=quiet, port=port)

    def version(url):
        return post_files(url, films[0])[0]["model_version"]

    with log.open("w") as errors, contextlib.ExitStack() as stack, ThreadPoolExecutor(1) as pool:
        serving = server("mavidh", "serve", "--model", NAME, "--wait", env=remote, stderr=errors)
        starting = pool.submit(stack.enter_context, serving)
        wait_until(lambda: "Waiting" in log.read_text())
        with registry_server():
            url = starting.result()
        wait_until(lambda: "Still serving mavidh-demo/1" in log.read_text())
        crown(2)
        assert version(url) == "1"
        with registry_server():
            wait_until(lambda: version(url) == "2")
