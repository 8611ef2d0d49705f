"""What unseen films like the training cohort's look like to the model, for `mavidh drift`."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from omegaconf import DictConfig

from mavidh.data.film_content import film_bytes
from mavidh.errors import Refusal
from mavidh.evaluation.cross_validation import OutOfFold
from mavidh.inference.bundle import sha256
from mavidh.inference.drift import (
    MASK_QUALITY,
    SCORE,
    Distribution,
    FeatureSpace,
    Reference,
    independent_films,
)
from mavidh.inference.lungs import finder_files
from mavidh.inference.threads import map_ahead
from mavidh.stages.cache import build_once, digest, stage_folder
from mavidh.stages.code import code_digest
from mavidh.stages.extract import Extracted
from mavidh.stages.prepare import Data

_MASK_FILMS = 200  # each costs a pass of the segmenter


def training_reference(
    cfg: DictConfig,
    data: Data,
    extracted: Extracted,
    findings: list[str],
    features: np.ndarray,
    out_of_fold: OutOfFold,
) -> Reference:
    """A model is surer of the films that it was fitted on, so whatever is learnt is taken out of fold."""
    space = FeatureSpace.of(features)
    # One repeat: the mean of several would spread less than one model's scores do.
    measures = {SCORE: out_of_fold.scores[0]}
    for column, name in enumerate(findings):  # those that are not learnt are the features themselves
        measures[name] = out_of_fold.ratings[name][0] if name in out_of_fold.ratings else features[:, column]
    measures |= space.measures(features)
    patients = out_of_fold.films["patient"].tolist()
    distributions = {name: Distribution.of(values, patients) for name, values in measures.items()}
    if len(masked := _mask_qualities(cfg, data, extracted, out_of_fold.films)):
        distributions[MASK_QUALITY] = Distribution.of(masked["quality"].to_numpy(), masked["patient"])
    everyone = extracted.films["patient"]
    refused = 1 - len(features) / len(everyone)
    return Reference(len(everyone), independent_films(everyone), refused, space, distributions)


def segmenters_patients(data: Data) -> set[str]:
    """Those of the training cohort who have a film, kept or left out, that the segmenter was trained on."""
    learnt, dropped = data.masks.query("split == 'train'"), data.dropped.query("set == 'training'")
    kept = data.training["patient"][data.training["digest"].isin(learnt["film_digest"])]
    return {*kept, *dropped["patient"][dropped["file"].isin(learnt["file"])]}


def _mask_qualities(cfg: DictConfig, data: Data, extracted: Extracted, films: pd.DataFrame) -> pd.DataFrame:
    """Of patients none of whose films the segmenter was trained on."""
    films = films[~films["patient"].isin(segmenters_patients(data))].sort_values("digest").head(_MASK_FILMS)

    def quality(film: Any) -> float:
        try:
            return extracted.store.finder.find(film_bytes(film)).quality
        except Refusal:
            return np.nan

    def measure(folder: Path) -> None:
        np.save(folder / "qualities.npy", list(map_ahead(quality, films.itertuples())))

    graphs = [sha256(path) for path in finder_files(extracted.finder)]
    key = digest(graphs, cfg.preprocess, films["digest"].tolist(), code_digest(__name__))
    folder = build_once(stage_folder(cfg, "features") / f"mask-quality-{key}", measure)
    return films.assign(quality=np.load(folder / "qualities.npy")).dropna(subset="quality")
