"""The run's recipe, refitted on views of the films that hold no lung tissue."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from omegaconf import DictConfig

from mavidh.evaluation.cross_validation import cross_validate
from mavidh.inference.features import EXTRACTOR
from mavidh.stages.cache import build_once, digest, stage_folder
from mavidh.stages.code import code_digest, target_digests
from mavidh.stages.extract import export_extractor, feature_store
from mavidh.stages.fit import recipe
from mavidh.stages.prepare import Data
from mavidh.stages.served_scores import copy_finder, networks_digest
from mavidh.stages.settings import plain

_SETTINGS = ("preprocess", "findings", "scorer", "labels", "cv")


def refit_controls(
    cfg: DictConfig, bundle: Path, data: Data, out_of_fold: pd.DataFrame
) -> dict[str, tuple[pd.DataFrame, pd.Series]]:
    """Each one's out-of-fold table, on the run's own folds, and its scores of the validation films."""
    if not (views := list(dict.fromkeys(cfg.evaluation.controls))):
        return {}

    def refit(folder: Path) -> None:
        files = dict(zip(data.training["digest"], data.training["file"], strict=True))
        films = out_of_fold.assign(file=out_of_fold["digest"].map(files))[data.training.columns]
        layout = export_extractor(cfg)[1]
        with TemporaryDirectory() as scratch:
            finder = copy_finder(bundle, Path(scratch, "finder"))
            store = feature_store(cfg, finder, bundle / EXTRACTOR, layout)
            training, validation = store.of(films, views), store.of(data.validation, views)
        model, scores = recipe(cfg, films, layout), pd.DataFrame(np.nan, data.validation.index, views)
        for view, features, held_out in zip(views, training[:, None], validation, strict=True):
            cross_validate(model, features, films, **plain(cfg.cv)).table().to_parquet(
                folder / f"{view}.parquet"
            )
            if (seen := np.isfinite(held_out).all(1)).any():
                scores.loc[seen, view] = model.fit(features, films).score(held_out[seen])
        scores.to_parquet(folder / "validation.parquet")

    settings = [cfg[name] for name in _SETTINGS]
    code = [code_digest(__name__), *map(target_digests, settings)]
    fitted_on = out_of_fold[["digest", "label"]].to_csv()
    key = digest(views, networks_digest(bundle), data.hashes(), fitted_on, settings, code)
    folder = build_once(stage_folder(cfg, "evaluate") / key, refit)
    scores = pd.read_parquet(folder / "validation.parquet")
    return {view: (pd.read_parquet(folder / f"{view}.parquet"), scores[view]) for view in views}
