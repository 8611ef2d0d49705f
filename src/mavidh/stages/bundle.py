"""Fit the recipe on the whole training cohort, and write the bundle."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
from omegaconf import DictConfig

from mavidh import __version__
from mavidh.data.phantoms import draw_phantom
from mavidh.evaluation.cross_validation import OutOfFold, cross_validate
from mavidh.inference.bundle import seal
from mavidh.inference.known_answer import record_answer, write_phantom
from mavidh.inference.lungs import finder_files
from mavidh.inference.manifest import Manifest
from mavidh.inference.pipeline import Pipeline
from mavidh.stages.extract import Extracted
from mavidh.stages.prepare import Data
from mavidh.stages.quantise import quantise_bundle
from mavidh.stages.reference import training_reference
from mavidh.stages.settings import plain, preprocessing
from mavidh.tasks.scale import known_scales
from mavidh.tracking.runs import Run, git_state
from mavidh.training.severity.recipe import Recipe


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
    out_of_fold: OutOfFold | None = None,
) -> None:
    folder.mkdir()
    for file in (*finder_files(extracted.finder), extracted.graph):
        shutil.copy(file, folder)
    fitted = recipe.fit(features, films)
    int8 = bool(cfg.int8) and quantise_bundle(folder, cfg, data, extracted, fitted, films, run)
    fitted.export(folder, features[0])
    out_of_fold = out_of_fold or cross_validate(recipe, features, films, **plain(cfg.cv) | {"repeats": 1})
    training_reference(cfg, data, extracted, recipe.names, features[0], out_of_fold).write(folder)

    lineage = {"mavidh.version": __version__, "run": run.id, "seed": cfg.seed, **git_state(), **data.tags()}
    scales = [scale for scale in known_scales() if scale.ranges.keys() & set(recipe.names)]
    draft = Manifest(preprocessing(cfg), recipe.names, threshold, lineage, int8, scales=scales)
    phantom = draw_phantom(0, severity=0.4)
    write_phantom(folder, phantom.pixels, phantom.mask)
    record_answer(Pipeline(folder, draft=draft), folder)
    seal(folder, draft)
