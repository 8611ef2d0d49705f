"""Choose the films that a network is fine-tuned on, and cut out their lungs."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mavidh.data.film_content import film_bytes, opacity_mask
from mavidh.data.splits import patient_folds
from mavidh.errors import MavidhError, Refusal
from mavidh.imaging.preprocess import cut, resize
from mavidh.inference.bundle import sha256
from mavidh.inference.features import lungs_only
from mavidh.inference.lungs import LungFinder, finder_files
from mavidh.inference.threads import map_ahead
from mavidh.progress import progress
from mavidh.stages.cache import build_once, digest
from mavidh.stages.code import code_digest
from mavidh.stages.network_settings import NetworkSettings
from mavidh.stages.prepare import Data
from mavidh.stages.settings import Settings
from mavidh.tasks.scale import is_rated
from mavidh.training.severity.fine_tuning.examples import Examples
from mavidh.training.severity.twins import altered

_LEAST_SIZE = 192


def choose_films(settings: Settings, data: Data) -> pd.DataFrame:
    """The training cohort's and the mask set's, each marked `is_rated`, `has_map` and `held_out`.

    Patients with a label and no rating are not among them, so that they can all judge the scorer.
    """
    assert settings.network
    training = data.training.assign(
        is_rated=is_rated(data.training, data.scales), opacities="", opacity_digest=""
    )
    rated = training[training["is_rated"]]
    shares = [scale.share(rated[scale.name]) for scale in data.scales if scale.name in rated]
    severity = pd.concat(shares, axis=1).mean(axis=1)
    (folds,) = patient_folds(
        rated["patient"], severity, folds=settings.network.folds, repeats=1, seed=settings.cv.seed
    )
    held_out = rated["patient"].iloc[folds[settings.network.fold][1]]
    labelled = training["patient"][settings.labels.build()(training).notna()]
    films = training[training["patient"].isin(rated["patient"]) | ~training["patient"].isin(labelled)]
    films = films.assign(held_out=films["patient"].isin(held_out))
    if (masks := data.tables.get("masks")) is not None:
        # A training patient's mask of opacity would give their rating away.
        masks = masks[(masks["split"] != "test") & ~masks["patient"].isin(training["patient"])]
        kept = masks.reindex(
            columns=["file", "name", "patient", "signature", "opacities", "opacity_digest"], fill_value=""
        )
        kept = kept.assign(
            digest=masks["film_digest"], is_rated=False, held_out=masks["split"] == "validation"
        )
        films = pd.concat([films, kept])
    return films.assign(has_map=films["opacities"] != "").reset_index(drop=True)


def check_held_out(settings: Settings, data: Data) -> None:
    """The model is judged, and gets its threshold, on the patients that the network does not learn from."""
    films, target = choose_films(settings, data), settings.task.target
    learnt = films["patient"][films["is_rated"] & ~films["held_out"]]
    training = data.training.assign(label=settings.labels.build()(data.training))
    if training[target][~training["patient"].isin(learnt)].nunique() < 2:
        raise MavidhError(
            f"The patients that the network would not learn from do not differ in {target}, so the model"
            " could not be judged. Hold out others with network.fold, or more with a lower network.folds."
        )


def lungs_size(network: NetworkSettings) -> int:
    """Their side in memory, where all of its members share them."""
    return max(_LEAST_SIZE, *(member.backbone.root["size"] for member in network.trained.values()))


def cut_out_lungs(settings: Settings, films: pd.DataFrame, finder: Path) -> tuple[Examples, pd.Series]:
    """The examples, and for each of `films` why it was refused, if it was."""
    preprocessing = settings.preprocess
    assert settings.network and preprocessing
    size = lungs_size(settings.network)
    twins = any(member.module.root.get("twins") for member in settings.network.trained.values())
    shape = (len(films), 5 if twins else 3, size, size)

    def cut_all(folder: Path) -> None:
        lung_finder = LungFinder(finder, preprocessing)
        layers = np.lib.format.open_memmap(folder / "layers.npy", "w+", np.uint8, shape)
        found = map_ahead(lambda film: _layers(film, lung_finder, size, twins), films.itertuples())
        refusals: list[str | None] = []
        for row, result in enumerate(progress(found, "Cutting out lungs", total=len(films))):
            refusals.append(str(result) if isinstance(result, Refusal) else None)
            layers[row] = 0 if isinstance(result, Refusal) else result
        layers.flush()
        (folder / "refusals.json").write_text(json.dumps(refusals))

    pictures = films[["digest", "opacity_digest"]].to_csv()
    key = digest([*map(sha256, finder_files(finder))], preprocessing, shape, pictures, code_digest(__name__))
    folder = build_once(settings.cache / "lungs" / key, cut_all)
    refusals = pd.Series(json.loads((folder / "refusals.json").read_bytes()), films.index, object)
    return Examples(films, np.load(folder / "layers.npy", mmap_mode="r"))[refusals.isna()], refusals


def _layers(film: Any, finder: LungFinder, size: int, twin: bool) -> np.ndarray | Refusal:
    try:
        lungs = finder.find(film_bytes(film))
    except Refusal as refusal:
        return refusal
    picture, weights = lungs_only(lungs, finder.settings)
    opaque = opacity_mask(film, lungs.film) * lungs.weights if film.has_map else np.zeros_like(lungs.weights)
    layers = [picture, 255 * weights, 255 * cut(opaque, lungs.box, len(picture))]
    if twin:
        picture, weights = lungs_only(altered(lungs, finder), finder.settings)
        layers += [picture, 255 * weights]
    return np.array([resize(layer, size) for layer in layers]).round().clip(0, 255)
