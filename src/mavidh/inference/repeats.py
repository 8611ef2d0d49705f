"""Scoring each film once, however many rows name it."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from mavidh.inference.batch import identity

NO_FILE = "the row names no file"


def once_each[Result](
    score_all: Callable[[list[Path]], Iterable[Result]], files: Sequence[Path | None], *, blank: Result
) -> Iterator[Result]:
    """A result for each of `files`, in order, and `blank` for None. One is held only until its last use."""
    keys = [identity(file) if file else None for file in files]
    distinct = {key: file for key, file in zip(keys, files, strict=True) if file}
    results, uses = iter(score_all(list(distinct.values()))), Counter(keys)
    held: dict[str | None, Result] = {None: blank}
    for key in keys:
        if key not in held:
            held[key] = next(results)
        uses[key] -= 1
        yield held[key] if uses[key] else held.pop(key)
    next(results, None)  # lets an engine shut down
