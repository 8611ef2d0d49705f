"""Score films with a bundle. What the networks made of them is cached, and serves every scorer."""

import shutil
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from omegaconf import DictConfig

from mavidh.data.cohort import RATINGS, ZONES
from mavidh.data.film_content import film_bytes
from mavidh.errors import Refusal
from mavidh.evaluation.analyses.cases import lung_picture
from mavidh.inference.answer import Answer
from mavidh.inference.bundle import FINDINGS, sha256
from mavidh.inference.features import EXTRACTOR
from mavidh.inference.head import SCORER
from mavidh.inference.lungs import finder_files
from mavidh.inference.pipeline import Pipeline
from mavidh.inference.threads import map_ahead
from mavidh.progress import progress
from mavidh.stages.cache import build_once, digest, stage_folder
from mavidh.stages.code import code_digest


def networks_digest(bundle: Path) -> str:
    """Of the files that turn a film into features."""
    return digest([sha256(file) for file in (*_finder_files(bundle), bundle / EXTRACTOR)])


def copy_finder(bundle: Path, folder: Path) -> Path:
    """Apart from the rest of the bundle, so that features are cached where training cached them."""
    folder.mkdir()
    for file in _finder_files(bundle):
        shutil.copy(file, folder)
    return folder


def served_scores(cfg: DictConfig, bundle: Path, pipeline: Pipeline, films: pd.DataFrame) -> pd.DataFrame:
    """For each film: `score`, `status`, `reason`, `note`, `mask_quality`, `predicted_*` and a `picture`."""

    def read(film: Any) -> dict[str, Any]:
        try:
            lungs = pipeline.finder.find(film_bytes(film))
        except Refusal as refusal:
            return {"refusal": str(refusal)}
        features, picture = pipeline.features(lungs), lung_picture(lungs)
        return {"note": lungs.note, "quality": lungs.quality, "features": features, "picture": picture}

    def read_all(folder: Path) -> None:
        rows = list(progress(map_ahead(read, films.itertuples()), "Evaluating", total=len(films)))
        columns = ["refusal", "note", "quality", "features", "picture"]
        pd.DataFrame(rows, columns=columns).to_parquet(folder / "films.parquet")

    settings = asdict(pipeline.manifest.preprocessing)
    key = digest(networks_digest(bundle), settings, list(films["digest"]), code_digest(__name__))
    cached = pd.read_parquet(build_once(stage_folder(cfg, "evaluate") / key, read_all) / "films.parquet")
    # A cached row stands in for its lungs, of which `answer` reads only the note and the quality.
    answers = [
        pipeline.answer(row, np.asarray(row.features))
        if pd.isna(row.refusal)
        else Answer("refused", reason=row.refusal)
        for row in cached.itertuples()
    ]
    return _table(answers).assign(picture=cached["picture"]).set_axis(films.index)


def _table(answers: list[Answer]) -> pd.DataFrame:
    fields = ("score", "status", "reason", "note", "mask_quality")
    table = pd.DataFrame({name: [getattr(each, name) for each in answers] for name in fields})
    findings = pd.DataFrame([each.findings for each in answers]).filter(RATINGS)
    if set(ZONES) <= set(findings):
        findings["brixia"] = findings[list(ZONES)].sum(axis=1, skipna=False)
    return table.astype({"score": float, "mask_quality": float}).join(findings.add_prefix("predicted_"))


def _finder_files(bundle: Path) -> list[Path]:
    return [file for file in finder_files(bundle) if file.name not in (EXTRACTOR, FINDINGS, SCORER)]
