"""Features on disk, by the content of the film."""

import sys
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from filelock import FileLock

from mavidh.data.film_content import film_bytes
from mavidh.errors import Refusal
from mavidh.imaging.preprocess import Preprocessing
from mavidh.inference.bundle import sha256
from mavidh.inference.features import extractor_inputs
from mavidh.inference.graph import Graph
from mavidh.inference.lungs import LungFinder
from mavidh.inference.threads import map_ahead
from mavidh.progress import progress
from mavidh.training.severity.views import show

LOCK = "lock"
_FILMS_PER_SHARD = 512  # the most that is lost when the process is killed


class _Entry(NamedTuple):
    features: np.ndarray
    refusal: str = ""


class FeatureStore:
    """Computes `width` features for each film and view once, and keeps them in shards named by their hash.

    `folder` must belong to this one segmenter, preprocessing and extractor.
    """

    def __init__(self, folder: Path, segmenter: Path, settings: Preprocessing, extractor: Path, width: int):
        self.folder, self._segmenter, self._settings = folder, segmenter, settings
        self._extractor_path, self._width = extractor, width

    @cached_property
    def finder(self) -> LungFinder:
        """Finds the lungs that the features are read from. It is loaded on first use."""
        return LungFinder(self._segmenter, self._settings)

    def of(self, films: pd.DataFrame, views: Sequence[str]) -> np.ndarray:
        """(views, films, features), computed where they are missing. A refused film's are NaN."""
        return self.with_refusals(films, views)[0]

    def with_refusals(self, films: pd.DataFrame, views: Sequence[str]) -> tuple[np.ndarray, dict[str, str]]:
        """The features that `of` gives, and the reason for each refusal by the film's digest."""
        with FileLock(self.folder / LOCK):
            known = {view: self._read(view) for view in views}
            missing = films[[any(digest not in known[view] for view in views) for digest in films["digest"]]]
            if len(missing):
                self._compute(missing.drop_duplicates("digest"), known)
        entries = [(digest, known[view][digest]) for view in views for digest in films["digest"]]
        features = np.array([entry.features for _, entry in entries], np.float32)
        refusals = {digest: entry.refusal for digest, entry in entries if entry.refusal}
        return features.reshape(len(views), len(films), self._width), refusals

    def _compute(self, films: pd.DataFrame, known: dict[str, dict[str, _Entry]]) -> None:
        finder, extractor = self.finder, Graph(self._extractor_path)

        def extract(batch: list[Any]) -> Iterable[tuple[str, dict[str, _Entry]]]:
            found: dict[str, dict[str, _Entry]] = {film.digest: {} for film in batch}
            inputs = {}
            for film in batch:
                views = [view for view in known if film.digest not in known[view]]
                try:
                    lungs = finder.find(film_bytes(film))
                    for view in views:
                        picture, weights = show(view, lungs, finder)
                        inputs[film.digest, view] = extractor_inputs(picture, weights, extractor.size)
                except Refusal as refusal:
                    refused = _Entry(np.full(self._width, np.nan, np.float32), str(refusal))
                    found[film.digest] = dict.fromkeys(views, refused)
            for (digest, view), row in zip(inputs, extractor.in_batches([*inputs.values()]), strict=True):
                found[digest][view] = _Entry(row)
            return found.items()

        waiting, size = list(films.itertuples()), extractor.batch
        batches = (waiting[start : start + size] for start in range(0, len(waiting), size))
        fresh: dict[str, dict[str, _Entry]] = {view: {} for view in known}
        results = progress(
            chain.from_iterable(map_ahead(extract, batches)), "Extracting features", total=len(films)
        )
        try:
            for done, (digest, entries) in enumerate(results, 1):
                for view, entry in entries.items():
                    known[view][digest] = fresh[view][digest] = entry
                if done % _FILMS_PER_SHARD == 0:
                    self._flush(fresh)
        finally:
            self._flush(fresh)

    def _read(self, view: str) -> dict[str, _Entry]:
        entries: dict[str, _Entry] = {}
        for shard in list(self.folder.glob(f"{view}-*.npz")):
            if shard.name != f"{view}-{sha256(shard)}.npz":
                print(f"{shard} is damaged, so its features are computed again.", file=sys.stderr)
                shard.unlink()
                continue
            with np.load(shard) as arrays:
                found = map(_Entry, arrays["features"], arrays["refusals"].tolist(), strict=True)
                entries.update(zip(arrays["digests"].tolist(), found, strict=True))
        return entries

    def _flush(self, fresh: dict[str, dict[str, _Entry]]) -> None:
        for view, entries in fresh.items():
            if entries:
                partial = self.folder / "partial.npz"
                features, refusals = zip(*entries.values(), strict=True)
                np.savez(partial, digests=list(entries), features=features, refusals=refusals)
                partial.replace(self.folder / f"{view}-{sha256(partial)}.npz")
                entries.clear()
