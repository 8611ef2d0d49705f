"""Distil the extractor into a smaller network, on the training cohort's lungs."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from omegaconf import DictConfig

from mavidh.data.cohort import FINDINGS, ZONES
from mavidh.data.film_content import film_bytes
from mavidh.errors import MavidhError, Refusal
from mavidh.inference.bundle import sha256
from mavidh.inference.features import EXTRACTOR, extractor_inputs, lungs_only
from mavidh.inference.lungs import LungFinder, finder_files
from mavidh.inference.threads import map_ahead
from mavidh.stages.cache import build_once, digest, stage_folder
from mavidh.stages.code import code_digest, target_digests
from mavidh.stages.prepare import Data
from mavidh.stages.settings import build, preprocessing
from mavidh.training.severity.findings import FeatureLayout

if TYPE_CHECKING:
    from mavidh.training.extractors.backbone import Backbone

_REFUSALS = "refusals.json"


def check_student(cfg: DictConfig) -> None:
    """A mistake should not wait for the segmenter to train."""
    _build_teacher(cfg), build(cfg.student.network, channels=1), build(cfg.student.distillation)


def train_student(cfg: DictConfig, data: Data, finder: Path, teacher: Path, layout: FeatureLayout) -> Path:
    """Its graph, which gives features in the `layout` of the `teacher`'s."""
    films = lesson_films(data.training, least=cfg.student.min_films, most=cfg.student.max_films)

    def train(folder: Path) -> None:
        import torch

        from mavidh.training.export.network import write_extractor

        torch.manual_seed(cfg.seed)
        student = build(cfg.student.network, channels=layout.width // len(ZONES))
        views, refusals = _views(LungFinder(finder, preprocessing(cfg)), films, student.size)
        (folder / _REFUSALS).write_text(json.dumps(refusals, sort_keys=True))
        device = {name: cfg.trainer[name] for name in ("accelerator", "precision")}
        build(cfg.student.distillation).fit(
            student, _build_teacher(cfg), torch.from_numpy(views), seed=cfg.seed, **device
        )
        write_extractor(student, folder / EXTRACTOR)

    graphs = [sha256(path) for path in (*finder_files(finder), teacher)]
    code = code_digest(__name__), *target_digests(cfg.student)
    key = digest(films["digest"].tolist(), graphs, cfg.preprocess, cfg.student, cfg.trainer, cfg.seed, *code)
    return build_once(stage_folder(cfg, "features") / f"student-{key}", train) / EXTRACTOR


def student_refusals(graph: Path) -> dict[str, str]:
    """By digest, why films that the student was to learn from were refused."""
    return json.loads(graph.with_name(_REFUSALS).read_bytes())


def lesson_films(films: pd.DataFrame, *, least: int, most: int) -> pd.DataFrame:
    """A student copies its teacher best on films that it has seen, so rated patients' come last."""
    rated = films["patient"].isin(films.dropna(subset=list(FINDINGS), how="all")["patient"])
    in_order = films.assign(rated=rated).sort_values(["rated", "digest"])  # the digests shuffle them
    return in_order.head(min(max((~rated).sum(), least), most))


def _build_teacher(cfg: DictConfig) -> "Backbone":
    from mavidh.training.extractors.backbone import Backbone

    if not isinstance(teacher := build(cfg.extractor), Backbone):
        raise MavidhError("A student learns feature maps, so its extractor must be a timm model.")
    return teacher


def _views(finder: LungFinder, films: pd.DataFrame, size: int) -> tuple[np.ndarray, dict[str, str]]:
    refusals = {}

    def view(film: Any) -> np.ndarray | None:
        try:
            inputs = extractor_inputs(*lungs_only(finder.find(film_bytes(film)), finder.settings), size)
        except Refusal as refusal:
            refusals[film.digest] = str(refusal)
            return None
        return np.rint(255 * np.concatenate([inputs["film"][0], inputs["mask"][0]])).astype(np.uint8)

    if not (views := [each for each in map_ahead(view, films.itertuples()) if each is not None]):
        raise MavidhError(f"The student has nothing to learn from: all its {len(films)} films were refused.")
    return np.stack(views), refusals
