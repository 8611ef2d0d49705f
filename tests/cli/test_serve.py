import base64
import contextlib
import json
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import requests
from harness import cli, environment, free_port, post_files, server, wait_until

import mavidh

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
