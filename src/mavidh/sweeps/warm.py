"""The earlier stages' results, kept in memory from one trial to the next."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import pandas as pd
from omegaconf import DictConfig

from mavidh.inference.head import Findings
from mavidh.stages.cache import digest
from mavidh.stages.extract import Extracted, export_extractor, extract
from mavidh.stages.prepare import Data, prepare
from mavidh.stages.segmenter import TrainedSegmenter, train_segmenter
from mavidh.stages.settings import build, without
from mavidh.training.severity.findings import FeatureLayout, FindingsLearner

Result = TypeVar("Result")
_KEPT = 16
_AFTER_FINDINGS = ("scorer", "chosen", "run_name")
_AFTER_EXTRACT = (*_AFTER_FINDINGS, "findings")
_AFTER_PREPARE = (*_AFTER_EXTRACT, "segmenter", "trainer", "preprocess", "extractor", "student")


class Warm:
    """`settings` is always `loggable(cfg)`, which is too slow to compute for each call."""

    def __init__(self) -> None:
        self._results: dict[str, Any] = {}

    def data(self, cfg: DictConfig, settings: dict[str, Any]) -> tuple[Data, dict[str, str]]:
        """And its tags."""
        return self._once(lambda: ((data := prepare(cfg)), data.tags()), without(settings, *_AFTER_PREPARE))

    def extractor(self, cfg: DictConfig) -> Path:
        return self._once(lambda: export_extractor(cfg)[0], cfg.extractor, cfg.cache_dir)

    def features(self, cfg: DictConfig, settings: dict[str, Any]) -> tuple[TrainedSegmenter, Extracted]:
        def compute() -> tuple[TrainedSegmenter, Extracted]:
            data, _ = self.data(cfg, settings)
            segmenter = train_segmenter(cfg, data)
            return segmenter, extract(cfg, data, segmenter.folder)

        return self._once(compute, without(settings, *_AFTER_EXTRACT), self.findings(cfg, settings).views)

    def findings(self, cfg: DictConfig, settings: dict[str, Any]) -> FindingsLearner:
        return self._once(
            lambda: _OnceAFold(build(cfg.findings)), "findings", without(settings, *_AFTER_FINDINGS)
        )

    def _once(self, compute: Callable[[], Result], *inputs: Any) -> Result:
        key = digest(inputs)
        result = self._results.pop(key) if key in self._results else compute()
        self._results = dict([*self._results.items(), (key, result)][-_KEPT:])
        return result


class _OnceAFold:
    """Learning the findings is most of a fold's work, and is the same for every scorer."""

    def __init__(self, learner: FindingsLearner):
        self._learner = learner
        self._fitted: dict[bytes, Findings] = {}
        self.views, self.names = learner.views, learner.names

    def fit(
        self, features: np.ndarray, films: pd.DataFrame, layout: FeatureLayout, names: list[str]
    ) -> Findings:
        if (fold := films.index.to_numpy().tobytes()) not in self._fitted:
            self._fitted[fold] = self._learner.fit(features, films, layout, names)
        return self._fitted[fold]
