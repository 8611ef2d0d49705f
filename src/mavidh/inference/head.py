"""From an extractor's features to findings, and from findings to ratings and the score."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from mavidh.inference.bundle import FINDINGS
from mavidh.inference.graph import Graph
from mavidh.inference.manifest import Manifest
from mavidh.tasks.calibration import log_odds
from mavidh.tasks.scale import Scale

SCORER = "scorer.onnx"


@dataclass(frozen=True)
class Findings:
    """A linear map from features to findings, each kept on its scale."""

    weights: np.ndarray  # (features, findings); empty where the features are the findings
    bias: np.ndarray
    highest: np.ndarray
    lowest: np.ndarray | float = 0

    def __call__(self, features: np.ndarray) -> np.ndarray:
        if not self.weights.size:
            return features
        return np.clip(features @ self.weights + self.bias, self.lowest, self.highest).astype(np.float32)


def ratings_among(findings: np.ndarray, names: Sequence[str], scales: Sequence[Scale]) -> dict[str, Any]:
    """Each column of the `scales`, with the totals of their regions. `findings` is (films, findings)."""
    by_name, ratings = dict(zip(names, findings.T.astype(np.float64), strict=False)), dict[str, Any]()
    for scale in scales:
        ratings |= {column: by_name[column] for column in scale.ranges if column in by_name}
        if scale.name not in ratings:
            ratings[scale.name] = scale.add_up(ratings)
    return ratings


def findings_among(
    outputs: np.ndarray, columns: list[str], findings: list[str], scales: Sequence[Scale]
) -> np.ndarray:
    """What a scorer reads, (films, findings), from a head's outputs, (films, columns)."""
    if findings == columns:
        return outputs
    ratings = ratings_among(outputs, columns, scales)
    return np.column_stack([ratings[name] for name in findings]).astype(np.float32)


class Head:
    """The severity model of a bundle. Each method takes and gives a row for each film."""

    def __init__(self, folder: Path, manifest: Manifest):
        self._manifest, self._columns = manifest, manifest.head_columns or manifest.findings
        with np.load(folder / FINDINGS) as stored:
            arrays = dict(stored)
        self._typical = arrays.pop("typical", None)
        self.findings = Findings(**arrays)
        self._scorer = Graph(folder / SCORER) if manifest.task.kind == "binary" else None

    def scored(self, outputs: np.ndarray) -> np.ndarray:
        """The manifest's findings, from what `findings` gives."""
        return findings_among(outputs, self._columns, self._manifest.findings, self._manifest.scales)

    def answers(self, outputs: np.ndarray) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        """The scores, from 0 to 1, and the ratings by column."""
        scale, calibration = self._manifest.task.scale, self._manifest.calibration
        ratings = ratings_among(outputs, self._columns, self._manifest.scales)
        if scale is None:
            return self._probability(self.scored(outputs)), ratings
        ratings |= calibration.of_ratings(scale, ratings) if calibration else {}
        return scale.share(ratings[scale.name]), ratings

    def contributions(self, findings: np.ndarray) -> dict[str, float]:
        """For one film: how far the score's log-odds would fall if each finding took its mean in training.

        For a logistic scorer these are its terms, and they add up. For others they are a guide.
        """
        if not (self._scorer and self._manifest.findings):
            return {}
        rows = np.where(np.eye(len(findings), dtype=bool), self._typical, findings)
        odds = log_odds(self._probability(np.vstack([findings, rows])))
        return dict(zip(self._manifest.findings, (odds[0] - odds[1:]).tolist(), strict=True))

    def _probability(self, findings: np.ndarray) -> np.ndarray:
        assert self._scorer
        scores = self._scorer(findings=findings)[:, 1].astype(np.float64).clip(0, 1)
        return self._manifest.calibration.of_score(scores) if self._manifest.calibration else scores
