"""The one path from an image to its score. Evaluation, the command line and the server all take it."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from mavidh.errors import Refusal
from mavidh.imaging.reader import Source
from mavidh.inference.answer import Answer
from mavidh.inference.batch import Inputs
from mavidh.inference.bundle import open_bundle
from mavidh.inference.features import EXTRACTOR, read_lungs
from mavidh.inference.graph import Graph
from mavidh.inference.head import Head
from mavidh.inference.known_answer import check_answer
from mavidh.inference.lungs import LungFinder, Lungs
from mavidh.inference.manifest import Manifest
from mavidh.inference.opacity import OpacityMap
from mavidh.inference.threads import map_ahead
from mavidh.tasks.margin import intervals_of


class Pipeline:
    """A loaded bundle. `name` and `version` are the registry's, and empty for an unregistered one.

    `draft` is the manifest of a bundle that is still being written, and that nothing can vouch for yet.
    """

    def __init__(self, folder: Path, *, name: str = "", version: str = "", draft: Manifest | None = None):
        self.name, self.version = name, version
        self.manifest = draft or open_bundle(folder)
        self.label = f"{name}/{version}" if name else f"bundle/{self.manifest.checksum[:12]}"
        self.finder = LungFinder(folder, self.manifest.preprocessing)
        self._extractor = Graph(folder / EXTRACTOR)
        self._head = Head(folder, self.manifest)
        if not draft:
            check_answer(self, folder)

    def score(self, source: Source) -> Answer:
        """Score a file, its bytes, a PIL image or an array. What cannot be scored is refused, not raised."""
        file = Path(source) if isinstance(source, str | os.PathLike) else None
        try:
            lungs = self.finder.find(source)
        except Refusal as refusal:
            return Answer("refused", reason=str(refusal), file=file, model=self.label, manifest=self.manifest)
        features, coarse = read_lungs(self._extractor, lungs, self.manifest.preprocessing)
        answer = replace(self.answer(lungs, features), file=file)
        if self.manifest.layout and self.manifest.layout.opacity_map:
            opacity = OpacityMap(lungs, coarse)
            return replace(answer, opacity=opacity, involvement=opacity.involvement())
        return answer

    def features(self, lungs: Lungs) -> np.ndarray:
        return read_lungs(self._extractor, lungs, self.manifest.preprocessing)[0]

    def answer(self, lungs: Lungs, features: np.ndarray) -> Answer:
        outputs = self._head.findings(features)[None]
        findings, (scores, columns) = self._head.scored(outputs)[0], self._head.answers(outputs)
        score, ratings = scores.item(), {name: values.item() for name, values in columns.items()}
        named = zip(self.manifest.findings, findings.tolist(), strict=False)
        return Answer(
            "ok",
            score=score,
            note=lungs.note,
            mask_quality=lungs.quality,
            findings={name: ratings.get(name, value) for name, value in named},  # as calibrated
            contributions=self._head.contributions(findings),
            ratings=ratings,
            decision=self.manifest.task.decide(score, self.manifest.threshold),
            intervals=intervals_of(ratings, self.manifest.scales, self.manifest.margins),
            flagged=bool(lungs.flagged),
            lungs=lungs,
            model=self.label,
            manifest=self.manifest,
        )

    def score_many(self, sources: Iterable[Source] | str | os.PathLike[str]) -> Iterator[Answer]:
        """The answers of `score`, in order, using every core. A folder is searched as by `mavidh score`."""
        if isinstance(sources, str | os.PathLike):
            sources = Inputs([Path(sources)], outputs=[]).files
        elif isinstance(sources, bytes | bytearray) or getattr(sources, "ndim", None) == 2:
            raise TypeError("`score_many` takes several films, or a folder; `score` takes one")
        return map_ahead(self.score, sources)
