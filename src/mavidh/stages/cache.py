"""Results kept on disk under the digest of everything that they depend on."""

import hashlib
import json
import shutil
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from filelock import FileLock
from pydantic_core import to_jsonable_python

from mavidh.inference.bundle import sha256
from mavidh.tracking.processes import PROCESSES, this_process

#: The folders of a cache that hold results. `mavidh clean` looks in no other.
KINDS = ("prepare", "segmenter", "features", "lungs", "network", "evaluate", "taken")


def digest(*parts: Any) -> str:
    """Of plain values, dataclasses and settings."""
    text = json.dumps(parts, sort_keys=True, default=to_jsonable_python)
    return hashlib.sha256(text.encode()).hexdigest()[:20]


def build_once(
    folder: Path,
    build: Callable[[Path], object],
    *,
    resumable: bool = False,
    verified: bool = True,
    still_holds: Callable[[Path], bool] = lambda _: True,
) -> Path:
    """`folder` exists only once it is whole. Of parallel jobs that want it, one builds and the rest wait.

    A `resumable` build is handed what an interrupted one left. The folder is built again if it is
    `verified` and its files are not as they were made, or unless it `still_holds`.
    """

    def fault() -> str:
        return damage(folder) if verified else ""

    if folder.parent.name in KINDS:
        with suppress(OSError):  # nobody can clean a cache that is read-only
            this_process(folder.parents[1] / PROCESSES)  # which keeps `mavidh clean` away
    if folder.exists() and not fault() and still_holds(folder):
        return folder
    partial = folder.with_name(f"{folder.name}.partial")
    with FileLock(f"{folder}.lock"):
        if folder.exists():
            if found := fault():
                print(f"{found}, so {folder.name} is made again.", file=sys.stderr, flush=True)
            elif still_holds(folder):
                return folder
            shutil.rmtree(folder)
        if partial.exists() and not resumable:
            shutil.rmtree(partial)
        partial.mkdir(exist_ok=True)
        build(partial)
        if verified:
            hashes_of(folder).write_text(json.dumps(_hashes(partial), indent=2))
        partial.rename(folder)
    return folder


def hashes_of(folder: Path) -> Path:
    """The file that records a finished folder's hashes."""
    return folder.with_name(f"{folder.name}.hashes")


def damage(folder: Path) -> str:
    """What is not as `build_once` left it; empty if all is."""
    try:
        recorded, found = dict(json.loads(hashes_of(folder).read_bytes())), _hashes(folder)
    except OSError, TypeError, ValueError:
        return f"{folder} cannot be checked against its hashes"
    damaged = [name for name in sorted(recorded | found) if recorded.get(name) != found.get(name)]
    return f"{folder / damaged[0]} is damaged" if damaged else ""


def _hashes(folder: Path) -> dict[str, str]:
    # A file manager leaves hidden files in any folder that it shows.
    files = sorted(file for file in folder.rglob("[!.]*") if file.is_file())
    return {file.relative_to(folder).as_posix(): sha256(file) for file in files}
