"""A model that is built on: its parts are taken, or it is evaluated or calibrated."""

import json
import shutil
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from mavidh.data.labels import LabelSet, given, icu_outcome, rated_at_least, rated_severe
from mavidh.errors import MavidhError
from mavidh.evaluation.metrics.intervals import auroc_interval
from mavidh.evaluation.tables import OUT_OF_FOLD, parse_table
from mavidh.inference.bundle import FINDINGS, open_bundle, sha256
from mavidh.inference.drift import REFERENCE
from mavidh.inference.features import EXTRACTOR
from mavidh.inference.graph import Graph
from mavidh.inference.head import SCORER
from mavidh.inference.lungs import SEGMENTER
from mavidh.inference.manifest import PARTS, FeatureLayout, Manifest, Part
from mavidh.inference.pipeline import Pipeline
from mavidh.inference.screen import LIMITS, NETWORK
from mavidh.registry.model_names import DEFAULT_NAME
from mavidh.registry.versions import find_version
from mavidh.serving.locate import REGISTERED, bundle_in, model_folder, open_folder
from mavidh.stages.cache import build_once
from mavidh.stages.parts import LEARNT, Learnt, ReadyPart
from mavidh.tasks.scale import ZONES, Scale
from mavidh.tasks.task import Task
from mavidh.tracking.runs import Run
from mavidh.tracking.transfer import run_or_copy

_FILES = {
    "screen": (NETWORK, LIMITS),
    "segmenter": (SEGMENTER,),
    "features": (EXTRACTOR,),
    "severity": (FINDINGS, SCORER, REFERENCE),
}
_LABEL_SETS: dict[str, Any] = {
    f"{function.__module__}.{function.__name__}": function
    for function in (icu_outcome, rated_severe, rated_at_least)
}
RATED_AT_LEAST = f"{rated_at_least.__module__}.{rated_at_least.__name__}"
_ONNX_MODEL = "model.onnx"  # the graph in a registered segmenter's folder


@dataclass(frozen=True)
class StoredModel:
    """`bundle` is a folder that lasts. What a bundle of format 1 does not say is asked of its run."""

    bundle: Path
    pipeline: Pipeline

    @classmethod
    def fetch(cls, uri: str, cache: Path) -> Self:
        """The model is checked as for scoring, and copied into the cache."""
        with model_folder(uri) as folder:
            pipeline = open_folder(folder)
            copy = partial(
                shutil.copytree, bundle_in(folder), copy_function=shutil.copyfile, dirs_exist_ok=True
            )
            return cls(build_once(cache / "taken" / pipeline.manifest.checksum[:20], copy), pipeline)

    @property
    def manifest(self) -> Manifest:
        return self.pipeline.manifest

    @cached_property
    def run(self) -> Run | None:
        """The one that made it, or a copy of that, if this store has it."""
        with suppress(MavidhError):
            return run_or_copy(self.manifest.lineage["run"])
        return None

    @property
    def name(self) -> str:
        """Of the model in the registry, and so of its experiment."""
        return self.pipeline.name or self._fact("name", lambda config: config["name"]) or DEFAULT_NAME

    @property
    def is_of_phantoms(self) -> bool:
        return bool(self._fact("phantoms", lambda config: "generate" in config["data"]))

    @property
    def labels(self) -> dict[str, Any] | None:
        """The settings of the label set that it was trained on."""
        return self._fact("labels", lambda config: config["labels"])

    @property
    def label_set(self) -> LabelSet:
        return label_set_of(self.labels)

    def scales_with(self, others: Iterable[Scale]) -> list[Scale]:
        """Its own scales, and those of `others` that have other names."""
        return list({scale.name: scale for scale in (*others, *self.manifest.scales)}.values())

    @cached_property
    def learnt(self) -> Learnt:
        if LEARNT in self.manifest.files:
            return json.loads((self.bundle / LEARNT).read_bytes())
        scored = None if self._out_of_fold is None else self._out_of_fold["digest"].tolist()
        return dict.fromkeys(PARTS) | {"severity": scored}

    @cached_property
    def layout(self) -> FeatureLayout:
        if self.manifest.layout:
            return self.manifest.layout
        extractor = Graph(self.bundle / EXTRACTOR)
        blank = np.ones((1, 1, extractor.size, extractor.size))
        inputs = extractor.feed({"film": blank, "mask": blank})
        width = extractor(**inputs).shape[1]
        names = [] if self.manifest.scales else self.manifest.findings
        return FeatureLayout(width, names, by_zone="mask" in inputs and width % len(ZONES) == 0)

    def part(self, name: str) -> ReadyPart:
        """One of `PARTS`. It keeps the name of the model that trained it, however often it is handed on."""
        files = [self.bundle / file for file in _FILES[name] if file in self.manifest.files]
        # Format 1 does not say which of its two networks is in int8.
        int8 = self.manifest.int8 and name in ("segmenter", "features")
        record = self.manifest.parts.get(name) or Part(metrics=self._logged_metrics(name), int8=int8)
        return ReadyPart(
            files, self.learnt[name], replace(record, taken_from=record.taken_from or self.pipeline.label)
        )

    def _fact(self, name: str, from_config: Callable[[dict[str, Any]], Any]) -> Any:
        if name in self.manifest.lineage or self.run is None:
            return self.manifest.lineage.get(name)
        return from_config(self.run.config())

    @cached_property
    def _out_of_fold(self) -> pd.DataFrame | None:
        return parse_table(self.run.read(OUT_OF_FOLD)) if self.run and self.run.has(OUT_OF_FOLD) else None

    def _logged_metrics(self, part: str) -> dict[str, float]:
        if self.run is None or part not in ("segmenter", "severity"):
            return {}
        if part == "segmenter":
            return _segmenter_metrics(self.run)
        return {} if self._out_of_fold is None else auroc_interval(self._out_of_fold).metrics("cv/auroc")


def label_set_of(settings: dict[str, Any] | None) -> LabelSet:
    """A bundle is data, so it can name only mavidh's label sets. Any other is a table's `label`."""
    arguments = dict(settings or {})
    function = _LABEL_SETS.get(arguments.pop("_target_", ""), given)
    arguments.pop("_partial_", None)
    return given if function is given else partial(function, **arguments)


def task_of(uri: str) -> Task:
    with model_folder(uri) as folder:
        return open_bundle(bundle_in(folder)).task


def registered_segmenter(uri: str, cache: Path) -> ReadyPart | None:
    """The part, if `uri` names a version that `mavidh train-segmenter` made, and not a whole model."""
    named = REGISTERED.fullmatch(uri)
    if not (named and named["name"].endswith("-segmenter")):
        return None
    with model_folder(uri) as model:
        if not (graph := model / _ONNX_MODEL).is_file():
            return None
        folder = build_once(
            cache / "taken" / sha256(graph)[:20], lambda to: shutil.copyfile(graph, to / SEGMENTER)
        )
    version = find_version(named["name"], named["version"] or named["alias"])
    assert version
    run = Run.get(version.run_id)
    learnt = list(json.loads(run.read(LEARNT)).values()) if run.has(LEARNT) else None
    return ReadyPart(
        [folder / SEGMENTER], learnt, Part(f"{version.name}/{version.version}", _segmenter_metrics(run))
    )


def _segmenter_metrics(run: Run) -> dict[str, float]:
    return {name: value for name, value in run.metrics.items() if name.startswith("segmenter/test_")}
