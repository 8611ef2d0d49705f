"""One copy on disk of each graph in the project's store, however many runs and versions hold it.

The copies are hard links. So each folder stays whole for MLflow, and deleting one takes nothing from another.
"""

import filecmp
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from uuid import uuid4

from mavidh.inference.bundle import MANIFEST
from mavidh.project import ARTIFACTS, local_database

# A run's bundle, a version's, and a segmenter's version: each with the file that a whole one has.
_PLACES = {
    "*/*/artifacts/bundle/*.onnx": MANIFEST,
    "*/models/*/artifacts/artifacts/bundle/*.onnx": MANIFEST,
    "*/models/*/artifacts/model.onnx": "MLmodel",
}
_WORTH_SHARING = 64_000  # bytes


def share_graphs() -> int:
    """Link each repeated graph to its first copy. Gives the bytes that this freed."""
    freed = 0
    for first, repeat in _repeats():
        link = repeat.with_name(f".{uuid4().hex}")
        with suppress(OSError):  # a file system without links keeps its copies
            status = repeat.stat()
            link.hardlink_to(first)
            try:
                link.replace(repeat)
            finally:
                link.unlink(missing_ok=True)
            freed += status.st_size * (status.st_nlink == 1)
    return freed


def repeated_bytes() -> int:
    """What `share_graphs` would free."""
    return sum({(status := repeat.stat()).st_ino: status.st_size for _, repeat in _repeats()}.values())


def _repeats() -> Iterator[tuple[Path, Path]]:
    """Files are compared byte for byte, so a damaged graph never takes a sound one's place."""
    for files in _lookalikes():
        distinct: list[Path] = []
        for paths in sorted(files, key=len, reverse=True):
            with suppress(OSError):  # another command may be deleting its run
                first = next((kept for kept in distinct if filecmp.cmp(kept, paths[0], shallow=False)), None)
                if first is None:
                    distinct.append(paths[0])
                else:
                    yield from ((first, path) for path in paths)


def _lookalikes() -> Iterable[list[list[Path]]]:
    """Groups of files with one size and one ending, each file with all its links.

    Networks of one design have one size, and begin alike if their first layers are frozen.
    """
    links = defaultdict(list)
    for graph in _graphs():
        with suppress(OSError):
            if (status := graph.lstat()).st_size >= _WORTH_SHARING:
                links[status.st_dev, status.st_size, status.st_ino].append(graph)
    groups = defaultdict(list)
    for (device, size, _), paths in links.items():
        with suppress(OSError), paths[0].open("rb") as file:
            file.seek(size - _WORTH_SHARING)
            groups[device, size, hash(file.read())].append(paths)
    return groups.values()


def _graphs() -> Iterator[Path]:
    """A store on a server has none here."""
    if database := local_database():
        for pattern, last in _PLACES.items():
            found = sorted((database.parent / ARTIFACTS).glob(pattern))
            yield from (graph for graph in found if graph.with_name(last).exists() and not graph.is_symlink())
