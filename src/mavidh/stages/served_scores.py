"""Score films with a bundle. What the networks made of them is cached, and serves every severity model."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mavidh.data.columns import prediction_column
from mavidh.data.film_content import film_bytes
from mavidh.errors import Refusal
from mavidh.evaluation.analyses.cases import lung_picture
from mavidh.inference.answer import Answer
from mavidh.inference.features import EXTRACTOR
from mavidh.inference.lungs import SEGMENTER, Lungs
from mavidh.inference.manifest import Manifest
from mavidh.inference.pipeline import Pipeline
from mavidh.inference.screen import LIMITS, NETWORK
from mavidh.inference.threads import map_ahead
from mavidh.progress import progress
from mavidh.stages.cache import build_once, digest
from mavidh.stages.code import code_digest

READING = ["refusal", "note", "flagged", "quality", "features"]


def networks_digest(manifest: Manifest) -> str:
    """Of all that turns a film into features."""
    return digest(
        [manifest.files[name] for name in (NETWORK, LIMITS, SEGMENTER, EXTRACTOR)], manifest.preprocessing
    )


def reading(pipeline: Pipeline, lungs: Lungs) -> dict[str, Any]:
    """What `answers_to` needs of a film."""
    features = pipeline.features(lungs)
    return {"note": lungs.note, "flagged": lungs.flagged, "quality": lungs.quality, "features": features}


def read_films(pipeline: Pipeline, films: pd.DataFrame, cache: Path) -> pd.DataFrame:
    """For each film: its `refusal`, or its `reading` and a `picture` of its lungs."""

    def read(film: Any) -> dict[str, Any]:
        try:
            lungs = pipeline.finder.find(film_bytes(film))
        except Refusal as refusal:
            return {"refusal": str(refusal)}
        return reading(pipeline, lungs) | {"picture": lung_picture(lungs)}

    def read_all(folder: Path) -> None:
        rows = list(progress(map_ahead(read, films.itertuples()), "Evaluating", total=len(films)))
        pd.DataFrame(rows, columns=[*READING, "picture"]).to_parquet(folder / "films.parquet")

    key = digest(networks_digest(pipeline.manifest), list(films["digest"]), code_digest(__name__))
    return pd.read_parquet(build_once(cache / "evaluate" / key, read_all) / "films.parquet").set_axis(
        films.index
    )


def answers_to(pipeline: Pipeline, readings: pd.DataFrame) -> list[Answer]:
    """`readings` are what `read_films` gave."""
    # A cached row stands in for its lungs, of which `answer` reads only the fields of `reading`.
    return [
        pipeline.answer(row, np.asarray(row.features))
        if pd.isna(row.refusal)
        else Answer("refused", reason=row.refusal)
        for row in readings.itertuples()
    ]


def served_scores(pipeline: Pipeline, readings: pd.DataFrame) -> pd.DataFrame:
    """The columns that a scored table has beyond its cohort's."""
    answers = answers_to(pipeline, readings)
    fields = ("score", "status", "reason", "note", "flagged", "mask_quality", "decision")
    table = pd.DataFrame({name: [getattr(answer, name) for answer in answers] for name in fields})
    columns = [output.name for output in pipeline.manifest.outputs if output.kind == "rating"]
    ratings = pd.DataFrame([answer.ratings for answer in answers], columns=columns, dtype=float)
    table = table.astype({"score": float, "mask_quality": float}).join(
        ratings.rename(columns=prediction_column)
    )
    table = table.join(pd.DataFrame([answer.intervals for answer in answers], dtype=float))
    return table.set_axis(readings.index).assign(picture=readings["picture"])
