"""Features on disk, by the content of the film."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any
from uuid import uuid4

import numpy as np
import pandas as pd
from filelock import FileLock

from mavidh.errors import Refusal
from mavidh.imaging.preprocess import Preprocessing
from mavidh.inference.features import extractor_inputs
from mavidh.inference.graph import Graph
from mavidh.inference.lungs import LungFinder
from mavidh.inference.threads import map_ahead
from mavidh.progress import progress
from mavidh.training.views import VIEWS

_FILMS_A_SHARD = 512  # the most that an interruption loses


class FeatureStore:
    """`folder` belongs to this one segmenter, preprocessing and extractor."""

    def __init__(self, folder: Path, segmenter: Path, settings: Preprocessing, extractor: Path, width: int):
        self.folder, self._segmenter, self._settings = folder, segmenter, settings
        self._extractor_path, self._width = extractor, width

    @cached_property
    def finder(self) -> LungFinder:
        return LungFinder(self._segmenter, self._settings)

    def of(self, films: pd.DataFrame, views: Sequence[str]) -> np.ndarray:
        """(views, films, features), computed where they are missing. A refused film's are NaN."""
        with FileLock(self.folder / "lock"):
            known = {view: self._read(view) for view in views}
            missing = films[[any(each not in known[view] for view in views) for each in films["digest"]]]
            if len(missing):
                self._compute(missing.drop_duplicates("digest"), known)
        rows = [[known[view][each] for each in films["digest"]] for view in views]
        return np.array(rows, np.float32).reshape(len(views), len(films), self._width)

    def _compute(self, films: pd.DataFrame, known: dict[str, dict[str, np.ndarray]]) -> None:
        finder, extractor = self.finder, Graph(self._extractor_path)

        def extract(batch: list[Any]) -> Iterable[tuple[str, dict[str, np.ndarray]]]:
            refused = np.full(self._width, np.nan, np.float32)
            found = {
                film.digest: {view: refused for view in known if film.digest not in known[view]}
                for film in batch
            }
            inputs = {}
            for film in batch:
                with suppress(Refusal):
                    lungs = finder.find(film.file)
                    for view in found[film.digest]:
                        picture, weights = VIEWS[view](lungs, self._settings)
                        inputs[film.digest, view] = extractor_inputs(picture, weights, extractor.size)
            for (digest, view), row in zip(inputs, extractor.in_batches([*inputs.values()]), strict=True):
                found[digest][view] = row
            return found.items()

        waiting, size = list(films.itertuples()), extractor.batch
        batches = (waiting[start : start + size] for start in range(0, len(waiting), size))
        fresh: dict[str, dict[str, np.ndarray]] = {view: {} for view in known}
        results = progress(
            chain.from_iterable(map_ahead(extract, batches)), "Extracting features", total=len(films)
        )
        for done, (digest, features) in enumerate(results, 1):
            for view, row in features.items():
                known[view][digest] = fresh[view][digest] = row
            if done % _FILMS_A_SHARD == 0 or done == len(films):
                for view, rows in fresh.items():
                    self._write(view, rows)
                    rows.clear()

    def _read(self, view: str) -> dict[str, np.ndarray]:
        rows: dict[str, np.ndarray] = {}
        for shard in self.folder.glob(f"{view}-*.npz"):
            with np.load(shard) as arrays:
                rows.update(zip(arrays["digests"].tolist(), arrays["features"], strict=True))
        return rows

    def _write(self, view: str, rows: dict[str, np.ndarray]) -> None:
        if rows:
            partial = self.folder / "partial.npz"
            np.savez(partial, digests=list(rows), features=list(rows.values()))
            partial.rename(self.folder / f"{view}-{uuid4().hex}.npz")
