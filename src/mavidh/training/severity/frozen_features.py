"""The severity model on finished features: linear findings, and for a binary task a classifier of them."""

from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

from mavidh.data.splits import patient_folds
from mavidh.errors import MavidhError
from mavidh.inference.bundle import FINDINGS
from mavidh.inference.graph import Graph
from mavidh.inference.head import SCORER, Findings, findings_among, ratings_among
from mavidh.inference.manifest import FeatureLayout
from mavidh.training.severity.findings import FindingsLearner
from mavidh.training.severity.model import Targets

_EXPORT_TOLERANCE = 1e-3


@dataclass(frozen=True, eq=False)
class FrozenFeatures:
    """A `SeverityModel`. `features` is (views, films, features), and a row's index is its place there."""

    features: np.ndarray
    layout: FeatureLayout
    targets: Targets
    learner: FindingsLearner
    classifier: Any = None  # of scikit-learn's kind; a rating task has none
    findings: Findings | None = None  # these two are what `fit` makes
    scorer: Pipeline | None = None
    # Learning the findings is most of a fold's work. Copies with another classifier share it.
    findings_by_fold: dict[bytes, Findings] = field(default_factory=dict, repr=False)

    def fit(self, films: pd.DataFrame) -> Self:
        """Films with no `label` teach only the findings."""
        if (fold := films.index.to_numpy().tobytes()) not in self.findings_by_fold:
            features = self.features[:, films.index]
            self.findings_by_fold[fold] = self.learner.fit(features, films, self.layout, self.targets)
        findings = self.findings_by_fold[fold]
        if self.targets.task.scale:
            return replace(self, findings=findings)
        labelled = films[films["label"].notna()]
        scorer = self._fit_scorer(self._scored(findings(self.features[0, labelled.index])), labelled)
        return replace(self, findings=findings, scorer=scorer)

    def predict(self, films: pd.DataFrame) -> dict[str, np.ndarray]:
        return self.predict_features(self.features[0, films.index])

    def predict_features(self, features: np.ndarray) -> dict[str, np.ndarray]:
        """As `predict`, for any (films, features). A refused film's features are NaN, and so is its score."""
        assert self.findings
        outputs = self.findings(np.nan_to_num(features))
        ratings = ratings_among(outputs, self.targets.columns, self.targets.scales)
        scale = self.targets.task.scale
        score = scale.share(ratings[scale.name]) if scale else self._probability(self._scored(outputs))
        return {"score": np.where(np.isnan(features).any(1), np.nan, score), **ratings}

    def export(self, folder: Path) -> None:
        """The exported scorer is checked against the fitted one, on every film."""
        from mavidh.training.export.scorer import scorer_graph

        assert self.findings
        arrays = asdict(self.findings)
        if self.scorer:
            arrays["typical"] = self.scorer[0].mean_.astype(np.float32)
            (folder / SCORER).write_bytes(scorer_graph(self.scorer))
            findings = self._scored(self.findings(self.features[0]))
            gap = np.abs(Graph(folder / SCORER)(findings=findings)[:, 1] - self._probability(findings)).max()
            if not gap < _EXPORT_TOLERANCE:
                raise MavidhError(f"The exported scorer differs from the fitted one by up to {gap:.3g}.")
        np.savez(folder / FINDINGS, **arrays)

    def _scored(self, outputs: np.ndarray) -> np.ndarray:
        return findings_among(outputs, self.targets.columns, self.targets.findings, self.targets.scales)

    def _probability(self, findings: np.ndarray) -> np.ndarray:
        assert self.scorer
        return self.scorer.predict_proba(findings.astype(np.float64))[:, 1]

    def _fit_scorer(self, findings: np.ndarray, films: pd.DataFrame) -> Pipeline:
        classifier = clone(self.classifier)
        if folds := classifier.get_params().get("cv"):  # scikit-learn's own folds would split patients
            (splits,) = patient_folds(films["patient"], films["label"], folds=folds, repeats=1, seed=0)
            classifier.set_params(cv=splits)
        scorer = make_pipeline(StandardScaler(), classifier)
        try:
            return scorer.fit(findings.astype(np.float64), films["label"].astype(int))
        except ValueError as error:
            raise MavidhError(f"The scorer cannot be fitted: {error}") from error
