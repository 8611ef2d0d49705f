"""From an extractor's features to findings, and from findings to the score."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mavidh.inference.graph import Graph

FINDINGS = "findings.npz"
SCORER = "scorer.onnx"


@dataclass(frozen=True)
class Findings:
    """A linear map from features to the scorer's inputs, each kept on its scale."""

    weights: np.ndarray  # (features, findings); empty where the features are the findings
    bias: np.ndarray
    highest: np.ndarray

    def __call__(self, features: np.ndarray) -> np.ndarray:
        if not self.weights.size:
            return features
        return np.clip(features @ self.weights + self.bias, 0, self.highest).astype(np.float32)


class Head:
    def __init__(self, folder: Path):
        with np.load(folder / FINDINGS) as arrays:
            self.findings = Findings(arrays["weights"], arrays["bias"], arrays["highest"])
            self._typical = arrays["typical"]
        self._scorer = Graph(folder / SCORER)

    def score(self, findings: np.ndarray) -> np.ndarray:
        """One score for each row."""
        return self._scorer(findings=findings)[:, 1].astype(np.float64).clip(0, 1)

    def contributions(self, findings: np.ndarray) -> np.ndarray:
        """How far the score's log-odds would fall if each finding took its mean in training.

        For a logistic scorer these are its terms, and they add up. For others they are a guide.
        """
        rows = np.where(np.eye(len(findings), dtype=bool), self._typical, findings)
        scores = self.score(np.vstack([findings, rows])).clip(1e-6, 1 - 1e-6)
        odds = np.log(scores / (1 - scores))
        return odds[0] - odds[1:]
