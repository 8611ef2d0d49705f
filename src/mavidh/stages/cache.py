"""Results kept on disk under the digest of everything that they depend on."""

import hashlib
import json
import shutil
import sys
from collections.abc import Callable
from functools import cache
from inspect import getfile
from pathlib import Path
from typing import Any

from filelock import FileLock
from hydra.utils import get_object
from omegaconf import DictConfig, OmegaConf

import mavidh
from mavidh.errors import MavidhError
from mavidh.inference.bundle import sha256
from mavidh.project import project_root


def digest(*parts: Any) -> str:
    """Of plain values and config nodes."""
    text = json.dumps(parts, sort_keys=True, default=lambda node: OmegaConf.to_container(node, resolve=True))
    return hashlib.sha256(text.encode()).hexdigest()[:20]


@cache
def code_digest(*patterns: str) -> str:
    """Of the package's own files, so that a result does not outlive the code that made it."""
    package = Path(mavidh.__file__).parent
    return digest([sha256(file) for pattern in patterns for file in sorted(package.glob(pattern))])


def target_digests(node: DictConfig) -> list[str]:
    """Of the file behind each `_target_` that is not in this package: the user's own code changes too."""
    nested = [each for part in node.values() if isinstance(part, DictConfig) for each in target_digests(part)]
    if (target := node.get("_target_", "mavidh.")).startswith("mavidh."):
        return nested
    try:
        return [sha256(Path(getfile(get_object(target)))), *nested]
    except (ImportError, TypeError, ValueError) as error:
        raise MavidhError(f"{target} is no Python class or function: {error}") from error


def code_tags() -> dict[str, str]:
    """Tells code apart where a commit cannot: in a wheel, or with uncommitted changes."""
    return {"mavidh.code_hash": code_digest("**/*.py")}


def stage_folder(cfg: DictConfig, stage: str) -> Path:
    return project_root() / Path(cfg.cache_dir).expanduser() / stage


def build_once(
    folder: Path,
    build: Callable[[Path], None],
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
    except (OSError, TypeError, ValueError):
        return f"{folder} cannot be checked against its hashes"
    damaged = [name for name in sorted(recorded | found) if recorded.get(name) != found.get(name)]
    return f"{folder / damaged[0]} is damaged" if damaged else ""


def _hashes(folder: Path) -> dict[str, str]:
    # A file manager leaves hidden files in any folder that it shows.
    files = sorted(file for file in folder.rglob("[!.]*") if file.is_file())
    return {file.relative_to(folder).as_posix(): sha256(file) for file in files}
