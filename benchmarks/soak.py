"""`mavidh serve` under steady load, with promotions and with clients that stall or leave.

It fails if an answer is lost or wrong, or if memory grows. The server follows the alias `soak`, which this
adds to the model and then removes; the champion stays as it is.
"""

import argparse
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import count, cycle
from pathlib import Path
from statistics import median
from threading import Event

import cv2

import mavidh
from benchmarks.servers import Server, connect, post, started, table_of
from mavidh.cli.quiet import quieten_libraries
from mavidh.data.phantoms import draw_phantom
from mavidh.serving.connection import client

ALIAS = "soak"
CLIENTS, STALLED = 4, 8
UPLOAD_SECONDS = 10
MAX_GROWTH_BYTES = 50_000_000  # from the middle third to the last; the first is for warming up


class Soak:
    """Each kind of client is a method that takes one turn, and gives the name of what happened."""

    def __init__(self, server: Server, name: str, versions: list[str], files: list[bytes]):
        self._server, self._name, self._files = server, name, files
        self._expected = {
            version: [answer.score for answer in mavidh.load(f"models:/{name}/{version}").score_many(files)]
            for version in versions
        }
        if any(None in scores for scores in self._expected.values()):
            raise SystemExit("A film was refused. A model of real films needs real ones: give --films.")
        self._versions, self._turns = cycle(versions[1:] + versions[:1]), count()
        self._answering = versions[0]
        self._over = Event()
        self.memory: list[int] = []

    def run(self, seconds: float) -> Counter[str]:
        kinds = [self.promote, self.abandon, self.watch, *[self.score] * CLIENTS, *[self.stall] * STALLED]
        with ThreadPoolExecutor(len(kinds)) as threads:
            running = [threads.submit(self._repeat, kind) for kind in kinds]
            try:
                self._over.wait(seconds)
            finally:
                self._over.set()
            return sum((thread.result() for thread in running), Counter())

    def score(self) -> str:
        turn = next(self._turns)
        film = turn % len(self._files)
        if turn % 5:
            status, record = post(self._server.port, f"/score?id={turn}", self._files[film])
        else:
            status, reply = post(self._server.port, "/invocations", table_of(self._files[film]))
            record = reply.get("predictions", [reply])[0] | {"id": str(turn)}
        if status != 200:
            raise SystemExit(f"An answer was lost: {status} {record}")
        self._answering = version = record["model_version"]
        if record["id"] != str(turn) or abs(record["score"] - self._expected[version][film]) > 1e-6:
            raise SystemExit(f"An answer to request {turn} was wrong: {record}")
        return "right answers"

    def promote(self) -> str:
        client().set_registered_model_alias(self._name, ALIAS, version := next(self._versions))
        while self._answering != version:
            if self._over.wait(0.1):
                return ""
        self._over.wait(3)
        return "promotions"

    def stall(self) -> str:
        with connect(self._server.port) as connection:
            connection.request("POST", "/score", b"\0" * 2_000_000, {"Content-Length": "90000000"})
            if (status := connection.getresponse().status) != 408:
                raise SystemExit(f"A stalled upload got {status}")
        return "stalled uploads ended"

    def abandon(self) -> str:
        """Asks for many films, and leaves without its answer."""
        with connect(self._server.port) as connection:
            body = table_of(*self._files[:1] * 16)
            connection.request("POST", "/invocations", body, {"Content-Type": "application/json"})
            self._over.wait(0.3)
        self._over.wait(1)
        return "requests abandoned"

    def watch(self) -> str:
        self.memory.append(self._server.memory())
        self._over.wait(0.25)
        return ""

    def _repeat(self, turn: Callable[[], str]) -> Counter[str]:
        events = Counter[str]()
        try:
            while not self._over.is_set():
                events.update(filter(None, [turn()]))
        finally:
            self._over.set()  # a failure ends the soak at once
        return events


def main() -> None:
    parser = argparse.ArgumentParser("benchmarks.soak", description=__doc__)
    parser.add_argument("name", help="a registered model")
    parser.add_argument("--versions", nargs=2, default=["1", "2"], help="promoted in turn")
    parser.add_argument("--seconds", type=float, default=300)
    parser.add_argument("--films", type=Path, help="a folder; default: phantoms, for the demo's model")
    options = parser.parse_args()
    quieten_libraries()
    files = (
        [file.read_bytes() for file in sorted(options.films.iterdir())[:16]] if options.films else _phantoms()
    )

    client().set_registered_model_alias(options.name, ALIAS, options.versions[0])
    model = f"models:/{options.name}@{ALIAS}"
    try:
        with started("mavidh", "serve", "--model", model, f"--upload-timeout={UPLOAD_SECONDS}") as server:
            soak = Soak(server, options.name, options.versions, files)
            events = soak.run(options.seconds)
    finally:
        client().delete_registered_model_alias(options.name, ALIAS)

    third = len(soak.memory) // 3
    first, middle, last = (median(soak.memory[part * third : (part + 1) * third]) for part in range(3))
    print(", ".join(f"{number} {event}" for event, number in events.most_common()))
    print(f"Memory by thirds: {first / 1e6:.0f}, {middle / 1e6:.0f} and {last / 1e6:.0f} MB")
    if last - middle > MAX_GROWTH_BYTES:
        raise SystemExit("The memory grew")


def _phantoms() -> list[bytes]:
    films = (draw_phantom(500, severity=severity).pixels for severity in (0, 0.5, 0.95))
    return [cv2.imencode(".png", cv2.resize(film, (1500, 1500)))[1].tobytes() for film in films]


if __name__ == "__main__":
    main()
