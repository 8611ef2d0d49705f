"""Swap networks for int8 ones, each only if the model then still gives its float answers."""

from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mavidh.data.film_content import film_bytes
from mavidh.imaging.preprocess import segmenter_input
from mavidh.inference.features import extractor_inputs, lungs_only
from mavidh.inference.graph import Graph
from mavidh.inference.lungs import LungFinder
from mavidh.stages.extract import Networks
from mavidh.stages.prepare import Data
from mavidh.stages.settings import Settings
from mavidh.tracking.runs import Run
from mavidh.training.severity.frozen_features import FrozenFeatures
from mavidh.training.severity.views import SERVED

_CALIBRATION_FILMS = 32


def quantise_networks(
    settings: Settings,
    data: Data,
    networks: Networks,
    fitted: FrozenFeatures,
    films: pd.DataFrame,
    run: Run,
    folder: Path,
) -> Networks:
    """New graphs go into `folder`. Scores are compared on `films`, and Dice on the validation masks."""
    from mavidh.training.export.int8 import Fidelity, quantise
    from mavidh.training.segmenter.overlap import measure_overlap

    def dice(candidate: Networks) -> float:
        if "masks" not in data.tables:
            return 0
        masks = data.masks.query("split == 'validation'")
        return measure_overlap(Graph(candidate.segmenter.graph), masks)["dice"].mean()

    def scores(candidate: Networks) -> np.ndarray:
        return fitted.predict_features(candidate.store(settings.cache).of(films, [SERVED])[0])["score"]

    folder.mkdir()
    float_dice, float_scores = dice(networks), scores(networks)
    for name, examples in _examples(networks, networks.store(settings.cache).finder, films).items():
        if (part := networks.parts[name]).record.int8:  # it was taken so
            continue
        if name == "segmenter" and "masks" not in data.tables:
            print("The segmenter stays in float: with no masks, its Dice in int8 cannot be checked.")
            continue
        quantise(part.graph, graph := folder / part.graph.name, examples)
        swapped: dict[str, Any] = {name: replace(part, files=[graph], record=replace(part.record, int8=True))}
        trial = replace(networks, **swapped)
        fidelity = Fidelity.of(dice(trial) - float_dice, float_scores, scores(trial))
        networks = trial if fidelity.holds else networks
        figures = asdict(fidelity) | {"kept": fidelity.holds}
        run.log_metrics({f"int8/{graph.stem}_{figure}": float(value) for figure, value in figures.items()})
    return networks


def _examples(networks: Networks, finder: LungFinder, films: pd.DataFrame) -> dict[str, list[dict]]:
    segmenter, extractor = Graph(networks.segmenter.graph), Graph(networks.features.graph)
    sample = films.sample(min(_CALIBRATION_FILMS, len(films)), random_state=0)
    found = [finder.find(film_bytes(film)) for film in sample.itertuples()]
    pictures = (segmenter_input(lungs.film.pixels, segmenter.size)[None, None] / 255 for lungs in found)
    views = (extractor_inputs(*lungs_only(lungs, finder.settings), extractor.size) for lungs in found)
    return {
        "segmenter": [segmenter.feed({"film": picture}) for picture in pictures],
        "features": [extractor.feed(view) for view in views],
    }
