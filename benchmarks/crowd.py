"""The peak memory of `mavidh serve`, with twelve clients that send what costs it most."""

import argparse
import os
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np

from benchmarks.inputs import dicom_file
from benchmarks.measure import KILOBYTE
from benchmarks.servers import post, started, table_of
from mavidh.data.phantoms import draw_phantom

CLIENTS = 12
LIMIT_BYTES = 1_500_000_000


def at_the_limits(model: str, turns: int = 3) -> int:
    """Each client sends `turns` requests, of one kind after another. Gives the server's peak in bytes."""
    # A thread for each client, as on a large machine, so that only the server's limits hold them back.
    command = ("mavidh", "serve", "--model", model, "--timeout", "600", "--upload-timeout", "600")
    with started(*command, OMP_NUM_THREADS=str(CLIENTS)) as server, ThreadPoolExecutor(CLIENTS) as clients:
        requests = _requests()

        def send(turn: int) -> None:
            status, reply = post(server.port, *requests[turn % len(requests)])
            # A model of real films reads a phantom to its end, and then refuses it.
            reasons = [record.get("reason") for record in reply.get("predictions", [reply])]
            if status != 200 or any(
                reason and not reason.startswith("the picture is a drawn") for reason in reasons
            ):
                raise SystemExit(f"A request was not scored: {status} {reply}")

        list(clients.map(send, range(CLIENTS * turns)))
        server.process.terminate()
        peak = os.wait4(server.process.pid, 0)[2].ru_maxrss * KILOBYTE
    print(f"| `mavidh serve` with {CLIENTS} clients at the limits | {peak / 1e6:.0f} MB | | |", flush=True)
    return peak


def _requests() -> list[tuple[str, bytes]]:
    film = draw_phantom(500, severity=0.5).pixels

    def deep(side: int) -> np.ndarray:
        return cv2.resize(film.astype(np.uint16) * 16, (side, side))

    def transparent_png(side: int) -> bytes:
        pixels = cv2.cvtColor(cv2.resize(film, (side, side)), cv2.COLOR_GRAY2BGRA)
        pixels[:50, :50, 3] = 0
        return cv2.imencode(".png", pixels)[1].tobytes()

    largest = transparent_png(10_000)
    return [
        ("/score", largest.ljust(99_000_000, b"\0")),  # at both limits at once
        ("/invocations", table_of(dicom_file(deep(6_000)))),  # 96 MB
        ("/score", transparent_png(5_000)),  # the largest that is not reduced
        ("/score", dicom_file(deep(7_000))),  # 98 MB
        ("/invocations", table_of(*[dicom_file(deep(3_000))] * 4)),  # 96 MB
        ("/invocations", table_of(largest)),
    ]


if __name__ == "__main__":
    parser = argparse.ArgumentParser("benchmarks.crowd", description=__doc__)
    parser.add_argument("model")
    parser.add_argument("--turns", type=int, default=3, help="requests of each client")
    options = parser.parse_args()
    if at_the_limits(options.model, options.turns) > LIMIT_BYTES:
        raise SystemExit(f"That is over {LIMIT_BYTES / 1e6:.0f} MB")
