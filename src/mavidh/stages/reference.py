"""What unseen films like the training cohort's look like to the model, for `mavidh drift`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mavidh.data.film_content import film_bytes
from mavidh.errors import Refusal
from mavidh.evaluation.cross_validation import OutOfFold
from mavidh.inference.drift import (
    MASK_QUALITY,
    SCORE,
    Distribution,
    FeatureSpace,
    Reference,
    independent_films,
)
from mavidh.inference.threads import map_ahead
from mavidh.stages.cache import build_once, digest
from mavidh.stages.code import code_digest
from mavidh.stages.extract import Extracted, Networks
from mavidh.stages.parts import ReadyPart, learnt_by
from mavidh.stages.prepare import Data
from mavidh.stages.settings import Settings

_MASK_FILMS = 200  # each costs a pass of the segmenter


def reference_of(
    films: pd.DataFrame,
    features: np.ndarray,
    measures: Mapping[str, np.ndarray],
    masked: pd.DataFrame,
    offered: pd.DataFrame,
    refused: int,
) -> Reference:
    """`features` and `measures` have a row for each of the scored `films`. `masked` has a `mask_quality`.

    `offered` has all the films that the model was given, of which it `refused` some.
    """
    space, patients = FeatureSpace.of(features), films["patient"].tolist()
    distributions = {
        name: Distribution.of(values, patients)
        for name, values in {**measures, **space.measures(features)}.items()
    }
    if len(masked):
        distributions[MASK_QUALITY] = Distribution.of(masked["mask_quality"].to_numpy(), masked["patient"])
    independent = independent_films(offered["patient"])
    return Reference(len(offered), independent, float(refused / len(offered)), space, distributions)


def training_reference(
    settings: Settings, data: Data, networks: Networks, extracted: Extracted, out_of_fold: OutOfFold
) -> Reference:
    """A model is surer of the films that it was fitted on, so whatever is learnt is taken out of fold."""
    features, predictions = extracted.features[0], out_of_fold.predictions
    # One repeat: the mean of several would spread less than one model's scores do.
    measures, kept = {SCORE: predictions["score"][0]}, ~extracted.seen
    for column, name in enumerate(out_of_fold.targets.findings):
        measures[name] = predictions[name][0] if out_of_fold.targets.scales else features[:, column]
    unseen = extracted.films[~extracted.films["patient"].isin(segmenters_patients(data, networks.segmenter))]
    masked = _mask_qualities(settings.cache, extracted, unseen.sort_values("digest").head(_MASK_FILMS))
    measures = {name: values[kept] for name, values in measures.items()}
    refused = len(extracted.refused)
    return reference_of(extracted.films[kept], features[kept], measures, masked, extracted.offered, refused)


def segmenters_patients(data: Data, segmenter: ReadyPart) -> set[str]:
    """Those who have a film, in the training cohort or the mask set, that the segmenter learnt from."""
    films = pd.concat([data.training, data.tables.get("masks")], ignore_index=True)
    return set(films["patient"][learnt_by(films, {"segmenter": segmenter.learnt}) != ""])


def _mask_qualities(cache: Path, extracted: Extracted, films: pd.DataFrame) -> pd.DataFrame:
    def quality(film: Any) -> float:
        try:
            return extracted.store.finder.find(film_bytes(film)).quality
        except Refusal:
            return np.nan

    def measure(folder: Path) -> None:
        np.save(folder / "qualities.npy", list(map_ahead(quality, films.itertuples())))

    key = digest(extracted.store.folder.name, films["digest"].tolist(), code_digest(__name__))
    folder = build_once(cache / "features" / f"mask-quality-{key}", measure)
    return films.assign(mask_quality=np.load(folder / "qualities.npy")).dropna(subset="mask_quality")
