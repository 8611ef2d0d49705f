"""Timing contenders in turns, each in a process of its own, and printing the result."""

import os
import resource
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from multiprocessing import get_context
from statistics import median
from typing import Any

KILOBYTE = 1 if sys.platform == "darwin" else 1024  # the unit of ru_maxrss
_work: Callable[[], object]


@dataclass(frozen=True)
class Timing:
    seconds: Sequence[float]  # one for each round
    peak_bytes: int

    @property
    def median(self) -> float:
        return median(self.seconds)

    def __str__(self) -> str:
        scale, unit = (1000, "ms") if self.median < 1 else (1, "s")
        middle, low, high = (scale * value for value in (self.median, min(self.seconds), max(self.seconds)))
        spread = f" ({low:.3g} to {high:.3g})" if len(self.seconds) > 1 else ""
        return f"{middle:.3g} {unit}{spread}, {self.peak_bytes / 1e6:.0f} MB"


def show(work: str, ours: Timing, baseline: Timing | None = None) -> None:
    ratio = f"{baseline.median / ours.median:.2f}x" if baseline else ""
    print(f"| {work} | {ours} | {baseline or ''} | {ratio} |", flush=True)


def peak_bytes() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * KILOBYTE


def process() -> ProcessPoolExecutor:
    return ProcessPoolExecutor(1, get_context("spawn"))


def race(contenders: Mapping[str, Callable[[], Callable]], *, rounds: int, items: int) -> dict[str, Timing]:
    """Each contender loads its models and gives the work to time. Times are for one of the `items`."""
    with ExitStack() as stack:
        workers = {name: stack.enter_context(process()) for name in contenders}
        for name, worker in workers.items():
            worker.submit(_load, contenders[name]).result()
        laps = [[worker.submit(_lap).result() / items for worker in workers.values()] for _ in range(rounds)]
        return {
            name: Timing(seconds, worker.submit(peak_bytes).result())
            for (name, worker), seconds in zip(workers.items(), zip(*laps, strict=True), strict=True)
        }


def race_commands(*commands: Sequence[object], rounds: int, **options: Any) -> list[Timing]:
    laps = [[_run(command, **options) for command in commands] for _ in range(rounds)]
    return [
        Timing([seconds for seconds, _ in runs], max(peak for _, peak in runs))
        for runs in zip(*laps, strict=True)
    ]


def _load(contender: Callable[[], Callable]) -> None:
    global _work
    _work = contender()
    _work()  # the first call pays for lazy imports and allocations


def _lap() -> float:
    start = time.perf_counter()
    _work()
    return time.perf_counter() - start


def _run(command: Sequence[object], **options: Any) -> tuple[float, int]:
    start = time.perf_counter()
    child = subprocess.Popen(
        [*map(str, command)], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, **options
    )
    assert child.stderr
    complaint = child.stderr.read().decode()
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise SystemExit(f"{' '.join(map(str, command))} failed:\n{complaint}")
    return time.perf_counter() - start, usage.ru_maxrss * KILOBYTE
