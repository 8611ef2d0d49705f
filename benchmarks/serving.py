"""Through plain `mlflow models serve`, against the same files scored in this process."""

import base64
import json
import os
import signal
import socket
import subprocess
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from urllib.request import Request, urlopen

import psutil

from benchmarks.measure import Timing, race, show
from benchmarks.scoring import MAVIDH, many, one_by_one


def served(model: str, files: list[Path], rounds: int) -> None:
    with _server(model) as (url, server):
        contenders = {
            "one": partial(one_by_one, model, files),
            "1 client": partial(clients, url, 1, files),
            "many": partial(many, model, files),
            "8 clients": partial(clients, url, 8, files),
        }
        times = race(contenders, rounds=rounds, items=len(files))
        memory = max(child.memory_info().rss for child in server.children(recursive=True))
    for load, baseline in {"1 client": "one", "8 clients": "many"}.items():
        show(f"served to {load}, against in process", Timing(times[load].seconds, memory), times[baseline])


def clients(url: str, count: int, files: list[Path]) -> Callable:
    images = [base64.b64encode(file.read_bytes()).decode() for file in files]
    bodies = [json.dumps({"dataframe_records": [{"image": image}]}).encode() for image in images]

    def post(body: bytes) -> None:
        with urlopen(Request(f"{url}/invocations", body, {"Content-Type": "application/json"})) as reply:
            assert json.load(reply)["predictions"][0]["status"] == "ok"

    pool = ThreadPoolExecutor(count)
    return lambda: list(pool.map(post, bodies))


@contextmanager
def _server(model: str) -> Iterator[tuple[str, psutil.Process]]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    server = psutil.Popen(
        ["mlflow", "models", "serve", "-m", model, "--env-manager", "local", "--port", str(port)],
        env=os.environ | {"PATH": f"{MAVIDH.parent}{os.pathsep}{os.environ['PATH']}"},
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
    try:
        while server.poll() is None:
            with suppress(OSError), urlopen(f"http://127.0.0.1:{port}/ping"):
                break
            time.sleep(0.5)
        else:
            raise SystemExit(f"`mlflow models serve` could not serve {model}")
        yield f"http://127.0.0.1:{port}", server
    finally:
        with suppress(ProcessLookupError):
            os.killpg(server.pid, signal.SIGKILL)
