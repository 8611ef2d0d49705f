"""The run's recipe, refitted on views of the films that hold no lung tissue."""

from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
from omegaconf import DictConfig

from mavidh.evaluation.cross_validation import cross_validate
from mavidh.inference.features import EXTRACTOR
from mavidh.stages.cache import build_once, code_digest, digest, stage_folder
from mavidh.stages.extract import export_extractor, feature_store
from mavidh.stages.fit import recipe
from mavidh.stages.prepare import Data
from mavidh.stages.served_scores import copy_finder, networks_digest
from mavidh.stages.settings import plain

_SETTINGS = ("preprocess", "findings", "scorer", "labels", "cv")
_CODE = ("imaging/**/*.py", "inference/*.py", "training/*.py", "evaluation/cross_validation.py")


def control(
    cfg: DictConfig, bundle: Path, data: Data, out_of_fold: pd.DataFrame, view: str
) -> tuple[pd.DataFrame, pd.Series]:
    """Its out-of-fold table, on the run's own films and folds, and its scores of the validation films."""

    def refit(folder: Path) -> None:
        files = dict(zip(data.training["digest"], data.training["file"], strict=True))
        films = out_of_fold.assign(file=out_of_fold["digest"].map(files))[data.training.columns]
        layout = export_extractor(cfg)[1]
        with TemporaryDirectory() as scratch:
            store = feature_store(
                cfg, copy_finder(bundle, Path(scratch, "finder")), bundle / EXTRACTOR, layout
            )
            features, held_out = store.of(films, [view]), pd.DataFrame(store.of(data.validation, [view])[0])
        model, seen = recipe(cfg, films, layout), held_out.dropna()
        cross_validate(model, features, films, **plain(cfg.cv)).table().to_parquet(
            folder / "training.parquet"
        )
        scores = pd.Series(model.fit(features, films).score(seen.to_numpy()) if len(seen) else [], seen.index)
        scores.reindex(held_out.index).astype(float).to_frame("score").to_parquet(
            folder / "validation.parquet"
        )

    settings = [cfg[name] for name in _SETTINGS]
    key = digest(view, networks_digest(bundle), data.hashes(), settings, code_digest(*_CODE))
    folder = build_once(stage_folder(cfg, "evaluate") / key, refit)
    scores = pd.read_parquet(folder / "validation.parquet")["score"]
    return pd.read_parquet(folder / "training.parquet"), scores.set_axis(data.validation.index)
