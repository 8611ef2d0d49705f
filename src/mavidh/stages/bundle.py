"""Fit the recipe on the whole training cohort, and write the bundle."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
from omegaconf import DictConfig

from mavidh import __version__
from mavidh.inference.bundle import seal
from mavidh.inference.lungs import finder_files
from mavidh.stages.extract import Extracted
from mavidh.stages.prepare import Data
from mavidh.stages.settings import preprocessing
from mavidh.tracking.runs import Run, git_state
from mavidh.training.recipe import Recipe


def write_bundle(
    folder: Path,
    cfg: DictConfig,
    data: Data,
    extracted: Extracted,
    recipe: Recipe,
    features: np.ndarray,
    films: pd.DataFrame,
    threshold: float,
    run: Run,
) -> None:
    folder.mkdir()
    for file in (*finder_files(extracted.finder), extracted.graph):
        shutil.copy(file, folder)
    recipe.fit(features, films).export(folder, features[0])
    lineage = {"mavidh.version": __version__, "run": run.id, "seed": cfg.seed, **git_state(), **data.tags()}
    seal(
        folder, preprocessing=preprocessing(cfg), findings=recipe.names, threshold=threshold, lineage=lineage
    )
