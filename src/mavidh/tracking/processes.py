"""Which of the project's processes are alive. Each holds a file lock, which ends with it however it dies."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from uuid import uuid4

from filelock import FileLock, Timeout

from mavidh.project import project_root


def this_process() -> str:
    return Path(_hold_lock(_folder()).lock_file).name


@contextmanager
def ended_processes() -> Iterator[set[str]]:
    """They are forgotten once the block has dealt with them."""
    ended = [path for path in _folder().glob("*") if not is_held(path)]
    yield {path.name for path in ended}
    for path in ended:
        path.unlink(missing_ok=True)


def is_held(lock: Path) -> bool:
    try:
        with FileLock(lock, blocking=False):
            return False
    except Timeout:
        return True


def _folder() -> Path:
    return project_root() / "outputs" / "processes"


@cache
def _hold_lock(folder: Path) -> FileLock:
    lock = FileLock(folder / uuid4().hex, thread_local=False)
    lock.acquire()
    return lock
