"""Files and folders to score, and the pictures written beside their scores."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np

from mavidh.errors import MavidhError


class Inputs:
    """The files under `paths`, each once and in a fixed order. Hidden files and `outputs` are passed over."""

    def __init__(self, paths: Sequence[Path], *, outputs: Sequence[Path]):
        if missing := [str(path) for path in paths if not path.exists()]:
            raise MavidhError(f"No such file or folder: {', '.join(missing)}")
        self._paths = paths
        self._outputs = {each.resolve() for each in outputs}
        for path in paths:
            if clash := self._outputs & {path.resolve(), *path.resolve().parents}:
                raise MavidhError(f"{clash.pop()} holds an input, so it cannot take the output")
        folders = [_absolute(path if path.is_dir() else path.parent) for path in paths]
        self._root = Path(os.path.commonpath(folders))

    def __iter__(self) -> Iterator[Path]:
        seen = set()
        for path in self._paths:
            for file in self._walk(path) if path.is_dir() else [path]:
                if (name := str(_absolute(file))) not in seen:
                    seen.add(name)
                    yield file

    def picture_path(self, file: Path, folder: Path) -> Path:
        """The path from the inputs' common folder, extension kept, so that no two inputs share one."""
        return folder / f"{_absolute(file).relative_to(self._root)}.png"

    def _walk(self, folder: Path, above: frozenset[Path] = frozenset()) -> Iterator[Path]:
        above |= {folder.resolve()}
        try:
            entries = sorted(folder.iterdir())
        except OSError:
            yield folder  # to be refused, so that its films are not missed in silence
            return
        for entry in entries:
            if entry.name.startswith(".") or Path(os.path.realpath(entry)) in self._outputs | above:
                continue
            yield from self._walk(entry, above) if entry.is_dir() else [entry]


def write_picture(pixels: np.ndarray, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(cv2.imencode(".png", pixels)[1].tobytes())


def _absolute(path: Path) -> Path:
    return Path(os.path.abspath(path))  # noqa: PTH100 - `resolve` would rename links after their targets
