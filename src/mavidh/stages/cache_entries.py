"""What lies in the cache, entry by entry, and which of it mavidh can vouch that it wrote."""

import json
import re
import shutil
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from mavidh.stages.cache import KINDS, hashes_of

SWEEPS = "sweeps"
_RESUMED = re.compile(r"(segmenter/|network/|features/network-).*\.partial")
_DIGEST = "[0-9a-f]{20}"
# These have no record of their files, so they are known by their names: the folder's, and each file's.
_UNRECORDED = {
    rf"features/{_DIGEST}": r"lock|partial\.npz|\w+-[0-9a-f]{64}\.npz",
    rf"{SWEEPS}/[0-9a-f]{{32}}": r"study\.log|[\w-]+\.lock|\.submitit/.+",
    # The next build would empty it or write into it.
    rf"\w+/([a-z-]+-)?{_DIGEST}(-[0-9a-f]{{8}})?\.partial": r".+",
}
_LEFT_BY_FILE_MANAGERS = (".DS_Store", ".directory")


@dataclass(frozen=True)
class Entry:
    """One result's folder. It `is_ours` unless it holds a link, or a file that mavidh has no record of."""

    folder: Path
    size: int  # in bytes
    changed: float  # the time of its newest file
    is_ours: bool
    graphs: set[str] = field(default_factory=set)  # their recorded hashes

    @property
    def name(self) -> str:
        return f"{self.folder.parent.name}/{self.folder.name}"

    @property
    def can_resume(self) -> bool:
        """Whether it holds an interrupted training."""
        return bool(_RESUMED.fullmatch(self.name))

    def remove(self) -> None:
        """If this is interrupted, the rest fails its hashes and is made again."""
        shutil.rmtree(self.folder)
        hashes_of(self.folder).unlink(missing_ok=True)
        Path(f"{self.folder}.lock").unlink(missing_ok=True)


def cache_entries(cache: Path) -> Iterator[Entry]:
    """Phantoms are data, and pictures under `compare/` or `demo/` are the user's, so they are no entries."""
    for kind in (*KINDS, SWEEPS):
        yield from map(_examine, sorted((cache / kind).glob("*/")))


def _examine(folder: Path) -> Entry:
    paths = [path for path in folder.rglob("*") if path.name not in _LEFT_BY_FILE_MANAGERS]
    files = {path.relative_to(folder).as_posix(): path.lstat() for path in paths if not path.is_dir()}
    size = sum(status.st_size for status in files.values())
    changed = max((status.st_mtime for status in files.values()), default=folder.lstat().st_mtime)
    if any(path.is_symlink() for path in (folder, *paths)):
        return Entry(folder, size, changed, False)
    try:
        recorded = dict(json.loads(hashes_of(folder).read_bytes()))
    except OSError, TypeError, ValueError:
        name = f"{folder.parent.name}/{folder.name}"
        patterns = (inside for outside, inside in _UNRECORDED.items() if re.fullmatch(outside, name))
        is_ours = any(all(re.fullmatch(pattern, file) for file in files) for pattern in patterns)
        return Entry(folder, size, changed, is_ours)
    graphs = {digest for file, digest in recorded.items() if file.endswith(".onnx")}
    return Entry(folder, size, changed, files.keys() <= recorded.keys(), graphs)
