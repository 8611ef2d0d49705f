"""A model's parts as they lie in the cache, and the pictures that each has learnt from."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from mavidh.data.checks.learnt import find_learnt
from mavidh.inference.manifest import Part
from mavidh.stages.cache import damage, digest
from mavidh.tracking.runs import Run

LEARNT = "learnt.json"
CALIBRATION = "calibration"  # no part, but it learns from pictures too

#: The signatures of the pictures that each part learnt from. None where that was not recorded.
Learnt = Mapping[str, list[str] | None]


@dataclass(frozen=True)
class ReadyPart:
    """A part that can go into a bundle, whether it was trained here or taken from a version."""

    files: list[Path]
    learnt: list[str] | None
    record: Part = field(default_factory=Part)
    run: Run | None = None  # that trained a segmenter or a network, if this store has it

    @property
    def graph(self) -> Path:
        return self.files[0]

    @property
    def folder(self) -> Path:
        return self.graph.parent


def record_learnt(folder: Path, films: pd.DataFrame) -> None:
    """Note in a part's folder what it is trained on."""
    (folder / LEARNT).write_text(
        json.dumps(dict(sorted(zip(films["digest"], films["signature"], strict=True))))
    )


def read_learnt(folder: Path) -> dict[str, str]:
    """Signatures by digest, as `record_learnt` wrote them."""
    return json.loads((folder / LEARNT).read_bytes())


def part_folder(parent: Path, recipe: str, films: str, eligible: Iterable[str] = ()) -> Path:
    """Where a part lies, or is to be trained.

    `recipe` is a digest of its settings, its code, and its data before any overlap with the cohorts that are
    reported on was removed. `films` is one of what is left. When only those cohorts have changed, a part of
    the same recipe is kept, provided that every film that it learnt from is still `eligible`.
    """
    exact, allowed = parent / f"{recipe}-{digest(films)[:8]}", set(eligible)
    if exact.exists() or not allowed:
        return exact
    finished = (folder for folder in sorted(parent.glob(f"{recipe}-*/")) if not folder.suffix)
    learnt = {folder: read_learnt(folder) for folder in finished if not damage(folder)}
    unleaked = [folder for folder, digests in learnt.items() if digests.keys() <= allowed]
    return max(unleaked, key=lambda folder: len(learnt[folder]), default=exact)


def learnt_by(films: pd.DataFrame, learnt: Learnt) -> pd.Series:
    """For each film, the names of the parts that learnt from its picture; empty for an unseen one."""
    signatures = films["signature"].tolist()
    found = {part: find_learnt(signatures, known) for part, known in learnt.items() if known}
    names = [", ".join(part for part, seen in found.items() if seen[row]) for row in range(len(films))]
    return pd.Series(names, films.index, dtype=str)
