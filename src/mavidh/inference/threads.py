"""Work on many films at once, in bounded memory."""

import os
from collections.abc import Callable, Iterable, Iterator, Sized
from concurrent.futures import ThreadPoolExecutor
from threading import get_ident

import cv2

_MAX_WORKERS = 16  # each may hold a decoded film of 100 megapixels
_busy: set[int] = set()  # threads at work on an item, of all calls: a server makes one for each request


def cores() -> int:
    """The cores that this process may use. Launchers of parallel jobs lower it by `OMP_NUM_THREADS`."""
    # OpenMP takes a list, with a number for each level of nesting, and ignores a value that is not valid.
    outermost = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    return (outermost.isdecimal() and int(outermost)) or cv2.getNumberOfCPUs()


def crowded(cores: int) -> bool:
    """Whether enough films are in hand to keep the cores busy with one each."""
    return len(_busy) > 1 and 2 * len(_busy) > _workers(cores)


def map_ahead[Item, Result](work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Like `map`, a few items ahead, so that decoding one film overlaps the networks' work on another."""

    def counted(item: Item) -> Result:
        _busy.add(get_ident())
        try:
            return work(item)
        finally:
            _busy.discard(get_ident())

    if isinstance(items, Sized) and len(items) == 1:  # as most requests have: a thread takes 0.5 ms to start
        yield from map(counted, items)
        return
    workers = _workers(cores())
    with ThreadPoolExecutor(workers) as pool:
        yield from pool.map(counted, items, buffersize=2 * workers)


def _workers(cores: int) -> int:
    return min(cores, _MAX_WORKERS)
