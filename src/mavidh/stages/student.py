"""Distil the extractor into a smaller network, on the training cohort's lungs."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from mavidh.data.film_content import film_bytes
from mavidh.errors import MavidhError, Refusal
from mavidh.inference.bundle import sha256
from mavidh.inference.features import EXTRACTOR, extractor_inputs, lungs_only
from mavidh.inference.lungs import LungFinder, finder_files
from mavidh.inference.manifest import FeatureLayout
from mavidh.inference.threads import map_ahead
from mavidh.stages.cache import build_once, digest
from mavidh.stages.code import code_digest, target_digests
from mavidh.stages.parts import ReadyPart, part_folder, read_learnt, record_learnt
from mavidh.stages.prepare import Data
from mavidh.stages.settings import Settings
from mavidh.tasks.scale import ZONES, Scale, is_rated

if TYPE_CHECKING:
    from mavidh.training.extractors.backbone import Backbone

_REFUSALS = "refusals.json"


def check_student(settings: Settings) -> None:
    """A mistake should not wait for the segmenter to train."""
    if student := settings.student:
        _build_teacher(settings), student.network.build(channels=1), student.distillation.build()


def train_student(
    settings: Settings, data: Data, finder: Path, teacher: Path, layout: FeatureLayout
) -> ReadyPart:
    """It gives features in the `layout` of the `teacher`'s."""
    student, preprocessing, trainer = settings.student, settings.preprocess, settings.trainer
    assert student and preprocessing
    eligible = distillation_films(data.training, data.scales, least=student.min_films)
    films = eligible.head(student.max_films)

    def train(folder: Path) -> None:
        import torch

        from mavidh.training.export.network import write_extractor

        torch.manual_seed(settings.seed)
        network = student.network.build(channels=layout.width // len(ZONES))
        views, refusals = _views(LungFinder(finder, preprocessing), films, network.size)
        (folder / _REFUSALS).write_text(json.dumps(refusals, sort_keys=True))
        device = {
            "accelerator": trainer.accelerator,
            "devices": trainer.first_device,
            "precision": trainer.precision,
        }
        student.distillation.build().fit(
            network, _build_teacher(settings), torch.from_numpy(views), seed=settings.seed, **device
        )
        write_extractor(network, folder / EXTRACTOR)
        record_learnt(folder, films)

    graphs = [sha256(path) for path in (*finder_files(finder), teacher)]
    code = code_digest(__name__), *target_digests(student.network, student.distillation)
    recipe = digest(data.sources["training"], graphs, preprocessing, student, trainer, settings.seed, code)
    cache = settings.cache / "features"
    folder = build_once(
        part_folder(cache, f"student-{recipe}", "".join(films["digest"]), eligible["digest"]), train
    )
    return ReadyPart([folder / EXTRACTOR], list(read_learnt(folder).values()))


def student_refusals(graph: Path) -> dict[str, str]:
    """By digest, why films that the student was to learn from were refused."""
    return json.loads(graph.with_name(_REFUSALS).read_bytes())


def distillation_films(films: pd.DataFrame, scales: Sequence[Scale], *, least: int) -> pd.DataFrame:
    """A student copies its teacher best on films it has seen, so rated patients' only make up `least`."""
    rated = films["patient"].isin(films["patient"][is_rated(films, scales)])
    in_order = films.assign(rated=rated).sort_values(["rated", "digest"])  # the digests shuffle them
    return in_order.head(max((~rated).sum(), least))


def _build_teacher(settings: Settings) -> Backbone:
    from mavidh.training.extractors.backbone import Backbone

    assert settings.extractor
    if not isinstance(teacher := settings.extractor.build(), Backbone):
        raise MavidhError(
            "A student learns feature maps, so its extractor must be a timm model, or one of transformers'."
        )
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
