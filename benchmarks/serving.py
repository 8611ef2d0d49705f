"""Through `mavidh serve` and plain `mlflow models serve`, against the same files scored in this process."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from benchmarks.measure import Timing, race, show
from benchmarks.scoring import many, one_by_one
from benchmarks.servers import post, started, table_of


def served(model: str, files: list[Path], rounds: int) -> None:
    commands = {
        "/score": ("mavidh", "serve", "--model", model),
        "/invocations": ("mlflow", "models", "serve", "-m", model, "--env-manager", "local"),
    }
    for path, command in commands.items():
        with started(*command) as server:
            contenders = {
                "one": partial(one_by_one, model, files),
                "1 client": partial(clients, server.port, path, 1, files),
                "many": partial(many, model, files),
                "8 clients": partial(clients, server.port, path, 8, files),
            }
            times = race(contenders, rounds=rounds, items=len(files))
            memory = server.memory()
        for load, baseline in {"1 client": "one", "8 clients": "many"}.items():
            work = f"{command[0]}'s `{path}` with {load}, against in process"
            show(work, Timing(times[load].seconds, memory), times[baseline])


def clients(port: int, path: str, count: int, files: list[Path]) -> Callable:
    bodies = [file.read_bytes() if path == "/score" else table_of(file.read_bytes()) for file in files]

    def score(body: bytes) -> None:
        _, reply = post(port, path, body)
        assert reply.get("predictions", [reply])[0].get("status") == "ok", reply

    pool = ThreadPoolExecutor(count)
    return lambda: list(pool.map(score, bodies))
