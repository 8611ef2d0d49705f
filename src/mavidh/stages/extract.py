"""Export the extractor, and compute features with the graphs that will be served."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from omegaconf import DictConfig

from mavidh.data.cohort import FINDINGS
from mavidh.inference.bundle import sha256
from mavidh.inference.features import EXTRACTOR
from mavidh.inference.lungs import finder_files
from mavidh.stages.cache import build_once, digest, stage_folder
from mavidh.stages.code import code_digest, target_digests
from mavidh.stages.left_out import count_left_out, left_out_of
from mavidh.stages.prepare import Data
from mavidh.stages.screen import finder_folder
from mavidh.stages.settings import build, preprocessing
from mavidh.stages.student import student_refusals, train_student
from mavidh.training.severity.feature_store import FeatureStore
from mavidh.training.severity.findings import FeatureLayout


@dataclass(frozen=True)
class Extracted:
    finder: Path  # the folder that `LungFinder` loads
    graph: Path
    layout: FeatureLayout
    store: FeatureStore
    films: pd.DataFrame  # the training films that have a label or a rating, with the label set's `label`
    features: np.ndarray  # (views, films, features); the first view is the served one
    dropped: pd.DataFrame  # what `prepare` left out, then what the "student" and the "scorer" cannot use


def extract(cfg: DictConfig, data: Data, segmenter: Path) -> Extracted:
    """`segmenter` is a folder that holds the segmenter's graph."""
    graph, layout = export_extractor(cfg)
    finder = finder_folder(cfg, data, segmenter)
    training, unused = data.training.assign(label=build(cfg.labels)(data.training)), []
    if cfg.get("student"):
        graph = train_student(cfg, data, finder, graph, layout)
        unused.append(left_out_of("student", training, training["digest"].map(student_refusals(graph))))
    store = feature_store(cfg, finder, graph, layout)
    unknown = training[["label", *FINDINGS]].isna().all(axis=1)
    films = training[~unknown].reset_index(drop=True)
    features, refusals = store.with_refusals(films, build(cfg.findings).views)
    unused.append(left_out_of("scorer", training, unknown.map({True: "neither labelled nor rated"})))
    unused.append(left_out_of("scorer", films, films["digest"].map(refusals)))
    count_left_out(pd.concat(unused))
    dropped = pd.concat([data.dropped, *unused], ignore_index=True)
    return Extracted(finder, graph, layout, store, films, features, dropped)


def export_extractor(cfg: DictConfig) -> tuple[Path, FeatureLayout]:
    extractor = build(cfg.extractor)

    def export(folder: Path) -> None:
        from mavidh.training.export.network import write_extractor

        width = write_extractor(extractor, folder / EXTRACTOR)
        layout = {"width": width, "names": extractor.names, "by_zone": extractor.by_zone}
        (folder / "layout.json").write_text(json.dumps(layout))

    code = code_digest("mavidh.training.export.network"), *target_digests(cfg.extractor)
    key = digest(cfg.extractor, extractor.weights_digest(), *code)
    folder = build_once(stage_folder(cfg, "features") / f"extractor-{key}", export)
    return folder / EXTRACTOR, FeatureLayout(**json.loads((folder / "layout.json").read_bytes()))


def feature_store(cfg: DictConfig, finder: Path, extractor: Path, layout: FeatureLayout) -> FeatureStore:
    graphs = [sha256(path) for path in (*finder_files(finder), extractor)]
    folder = stage_folder(cfg, "features") / digest(
        graphs, cfg.preprocess, code_digest(FeatureStore.__module__)
    )
    return FeatureStore(folder, finder, preprocessing(cfg), extractor, layout.width)
