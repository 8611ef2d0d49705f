"""The one path from an image to its score. Evaluation, the command line and the server all take it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from mavidh.errors import Refusal
from mavidh.inference.bundle import MANIFEST, open_bundle, sha256
from mavidh.inference.features import EXTRACTOR, read_features
from mavidh.inference.graph import Graph
from mavidh.inference.head import Head
from mavidh.inference.lungs import LungFinder, Lungs, Source
from mavidh.inference.threads import map_ahead


@dataclass(frozen=True)
class Answer:
    status: Literal["ok", "refused"]
    score: float | None = None
    reason: str = ""
    note: str = ""  # what was put right before scoring
    mask_quality: float | None = None
    findings: dict[str, float] = field(default_factory=dict)
    contributions: dict[str, float] = field(default_factory=dict)  # to the score's log-odds
    lungs: Lungs | None = field(default=None, repr=False, compare=False)


class Pipeline:
    """A loaded bundle. `name` and `version` are the registry's, and empty for an unregistered one."""

    def __init__(self, folder: Path, *, name: str = "", version: str = ""):
        self.name, self.version = name, version
        self.manifest = open_bundle(folder)
        self.label = f"{name}/{version}" if name else f"bundle/{sha256(folder / MANIFEST)[:12]}"
        self._finder = LungFinder(folder, self.manifest.preprocessing)
        self._extractor = Graph(folder / EXTRACTOR)
        self._head = Head(folder)

    def score(self, source: Source) -> Answer:
        """Score a file, its bytes or an array of pixels. What cannot be scored is refused, not raised."""
        try:
            lungs = self._finder.find(source)
        except Refusal as refusal:
            return Answer("refused", reason=str(refusal))
        findings = self._head.findings(read_features(self._extractor, lungs, self.manifest.preprocessing))
        names = self.manifest.findings
        contributions = self._head.contributions(findings).tolist() if names else []
        return Answer(
            "ok",
            score=self._head.score(findings[None]).item(),
            note=lungs.note,
            mask_quality=lungs.quality,
            findings=dict(zip(names, findings.tolist(), strict=False)),
            contributions=dict(zip(names, contributions, strict=True)),
            lungs=lungs,
        )

    def score_many(self, sources: Iterable[Source]) -> Iterator[Answer]:
        """The answers of `score`, in order, using every core."""
        return map_ahead(self.score, sources)
