"""Results kept on disk under the digest of everything that they depend on."""

import hashlib
import json
import shutil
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


def build_once(folder: Path, build: Callable[[Path], None], *, resumable: bool = False) -> Path:
    """`folder` exists only once it is whole. Of parallel jobs that want it, one builds and the rest wait.

    A `resumable` build is handed what an interrupted one left.
    """
    if folder.exists():
        return folder
    partial = folder.with_name(f"{folder.name}.partial")
    with FileLock(f"{folder}.lock"):
        if not folder.exists():
            if partial.exists() and not resumable:
                shutil.rmtree(partial)
            partial.mkdir(exist_ok=True)
            build(partial)
            partial.rename(folder)
    return folder
