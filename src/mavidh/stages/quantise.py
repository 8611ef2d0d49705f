"""Swap a bundle's networks for int8 ones, each only if the model then still gives its float answers."""

import shutil
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from omegaconf import DictConfig

from mavidh.data.film_content import film_bytes
from mavidh.imaging.preprocess import segmenter_input
from mavidh.inference.features import EXTRACTOR, extractor_inputs, lungs_only
from mavidh.inference.graph import Graph
from mavidh.inference.lungs import SEGMENTER
from mavidh.stages.extract import Extracted, feature_store
from mavidh.stages.prepare import Data
from mavidh.tracking.runs import Run
from mavidh.training.severity.recipe import Fitted
from mavidh.training.severity.views import SERVED

_CALIBRATION_FILMS = 32


def quantise_bundle(
    bundle: Path,
    cfg: DictConfig,
    data: Data,
    extracted: Extracted,
    fitted: Fitted,
    films: pd.DataFrame,
    run: Run,
) -> bool:
    """Whether any was swapped. Scores are compared on the training `films`, and Dice on validation masks."""
    from mavidh.training.export.int8 import Fidelity, quantise
    from mavidh.training.segmenter.overlap import measure_overlap

    def dice(folder: Path) -> float:
        masks = data.masks.query("split == 'validation'")
        return measure_overlap(Graph(folder / SEGMENTER), masks)["dice"].mean()

    float_dice, float_scores = dice(bundle), fitted.score(extracted.store.of(films, [SERVED])[0])
    swapped = False
    for name, examples in _examples(bundle, extracted, films).items():
        with TemporaryDirectory() as scratch:
            trial = Path(shutil.copytree(bundle, scratch, dirs_exist_ok=True))
            quantise(bundle / name, trial / name, examples)
            features = feature_store(cfg, trial, trial / EXTRACTOR, extracted.layout).of(films, [SERVED])[0]
            scores = np.where(np.isnan(features).any(1), np.nan, fitted.score(np.nan_to_num(features)))
            fidelity = Fidelity.of(dice(trial) - float_dice, float_scores, scores)
            if fidelity.holds:
                shutil.copy(trial / name, bundle)
                swapped = True
        figures = asdict(fidelity) | {"kept": fidelity.holds}
        run.log_metrics({f"int8/{Path(name).stem}_{each}": float(value) for each, value in figures.items()})
    return swapped


def _examples(bundle: Path, extracted: Extracted, films: pd.DataFrame) -> dict[str, list[dict]]:
    finder, segmenter, extractor = (
        extracted.store.finder,
        Graph(bundle / SEGMENTER),
        Graph(bundle / EXTRACTOR),
    )
    sample = films.sample(min(_CALIBRATION_FILMS, len(films)), random_state=0)
    found = [finder.find(film_bytes(film)) for film in sample.itertuples()]
    pictures = (segmenter_input(lungs.film.pixels, segmenter.size)[None, None] / 255 for lungs in found)
    views = (extractor_inputs(*lungs_only(lungs, finder.settings), extractor.size) for lungs in found)
    return {
        SEGMENTER: [segmenter.feed({"film": each}) for each in pictures],
        EXTRACTOR: [extractor.feed(each) for each in views],
    }
