"""Everything that is learnt from labels and ratings, so that cross-validation can refit it whole."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

from mavidh.data.splits import patient_folds
from mavidh.errors import MavidhError
from mavidh.inference.bundle import FINDINGS
from mavidh.inference.head import SCORER, Findings, Head
from mavidh.inference.manifest import Manifest
from mavidh.training.severity.findings import FeatureLayout, FindingsLearner

_EXPORT_TOLERANCE = 1e-3


@dataclass(frozen=True)
class Fitted:
    """A fitted `Recipe`."""

    findings: Findings
    scorer: Pipeline

    def score(self, features: np.ndarray) -> np.ndarray:
        """Scores (films,) from 0 to 1, for the served view's `features` (films, features)."""
        return self.scorer.predict_proba(self.findings(features).astype(np.float64))[:, 1]

    def export(self, folder: Path, features: np.ndarray) -> None:
        """Write the bundle's head, and check on `features` that it gives the same scores."""
        from mavidh.training.export.scorer import scorer_graph

        mean = self.scorer[0].mean_.astype(np.float32)
        np.savez(folder / FINDINGS, typical=mean, **asdict(self.findings))
        (folder / SCORER).write_bytes(scorer_graph(self.scorer))
        head = Head(folder, Manifest(None, [], None, {}))
        gap = np.abs(head.answers(head.findings(features))[0] - self.score(features)).max()
        if not gap < _EXPORT_TOLERANCE:
            raise MavidhError(f"The exported scorer differs from the fitted one by up to {gap:.3g}.")


@dataclass(frozen=True)
class Recipe:
    """Findings from features; then standardisation by training statistics, and a scikit-learn classifier."""

    findings: FindingsLearner
    classifier: Any
    layout: FeatureLayout
    names: list[str]  # of the findings

    def fit(self, features: np.ndarray, films: pd.DataFrame) -> Fitted:
        """`features` is (views, films, features). Films with no `label` train only the findings."""
        findings = self.findings.fit(features, films, self.layout, self.names)
        labelled = films["label"].notna().to_numpy()
        classifier = clone(self.classifier)
        if folds := classifier.get_params().get("cv"):  # scikit-learn's own folds would split patients
            known = films[labelled]
            (splits,) = patient_folds(known["patient"], known["label"], folds=folds, repeats=1, seed=0)
            classifier.set_params(cv=splits)
        scorer = make_pipeline(StandardScaler(), classifier)
        try:
            scorer.fit(
                findings(features[0, labelled]).astype(np.float64), films["label"][labelled].astype(int)
            )
        except ValueError as error:
            raise MavidhError(f"The scorer cannot be fitted: {error}") from error
        return Fitted(findings, scorer)
