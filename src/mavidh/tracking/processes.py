"""Which of the project's processes are alive. Each holds a file lock, which ends with it however it dies."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

from filelock import FileLock, Timeout

from mavidh.project import project_root

PROCESSES = "processes"  # in a cache: a lock for each process that uses it

_held: dict[Path, FileLock] = {}


def this_process(folder: Path | None = None) -> str:
    """Its name among those in `folder`, by default the project's. It counts as alive from now on."""
    if (folder := (folder or _folder()).resolve()) not in _held:
        with starting_lock(folder):
            lock = FileLock(folder / uuid4().hex, thread_local=False)
            lock.acquire()
            _held.setdefault(folder, lock)
    return Path(_held[folder].lock_file).name


def starting_lock(folder: Path) -> FileLock:
    """While another process holds it, none joins those in `folder`."""
    return FileLock(f"{folder}.lock", is_singleton=True)


def others_alive(folder: Path) -> list[Path]:
    own = {Path(lock.lock_file) for lock in _held.values()}
    return [path for path in folder.resolve().glob("*") if path not in own and is_held(path)]


@contextmanager
def ended_processes() -> Iterator[set[str]]:
    """The names of the processes that have died. Their locks are deleted if the block ends without error."""
    with starting_lock(_folder().resolve()):  # a new process's file is there before it is locked
        ended = [path for path in _folder().glob("*") if not is_held(path)]
    yield {path.name for path in ended}
    for path in ended:
        path.unlink(missing_ok=True)


def has_ended(process: str) -> bool:
    """False for one of another project or machine, of which nothing is known here."""
    return process.isalnum() and (lock := _folder() / process).is_file() and not is_held(lock)


def is_held(lock: Path) -> bool:
    try:
        with FileLock(lock, blocking=False):
            return False
    except Timeout:
        return True


def _folder() -> Path:
    return project_root() / "outputs" / PROCESSES
