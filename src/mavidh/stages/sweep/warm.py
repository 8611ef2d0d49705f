"""The earlier stages' results, kept in memory from one trial to the next."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from omegaconf import DictConfig

from mavidh.stages.cache import digest
from mavidh.stages.extract import Extracted, export_extractor, extract
from mavidh.stages.prepare import Data, prepare
from mavidh.stages.segmenter import TrainedSegmenter, train_segmenter
from mavidh.stages.settings import build, without

Result = TypeVar("Result")
_KEPT = 16
_AFTER_EXTRACT = ("scorer", "findings", "chosen", "run_name")
_AFTER_PREPARE = (*_AFTER_EXTRACT, "segmenter", "trainer", "preprocess", "extractor")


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

        return self._once(compute, without(settings, *_AFTER_EXTRACT), build(cfg.findings).views)

    def _once(self, compute: Callable[[], Result], *inputs: Any) -> Result:
        key = digest(inputs)
        result = self._results.pop(key) if key in self._results else compute()
        self._results = dict([*self._results.items(), (key, result)][-_KEPT:])
        return result
