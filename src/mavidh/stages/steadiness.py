"""Score altered copies of some of a cohort's films. What the networks made of them is cached."""

from itertools import chain
from pathlib import Path
from typing import Any

import pandas as pd

from mavidh.data.film_content import film_bytes
from mavidh.errors import Refusal
from mavidh.evaluation.analyses.steadiness import UNALTERED, Steadiness, measure_steadiness
from mavidh.imaging.alterations import ALTERATIONS
from mavidh.inference.pipeline import Pipeline
from mavidh.inference.threads import map_ahead
from mavidh.progress import progress
from mavidh.stages.cache import build_once, digest
from mavidh.stages.code import code_digest
from mavidh.stages.served_scores import READING, networks_digest, reading, served_scores

FILMS = 40


def steadiness_of(
    pipeline: Pipeline, scored: pd.DataFrame, cache: Path, count: int | None
) -> Steadiness | None:
    """On `count` of the films that were not refused, or else on `FILMS`."""
    count = FILMS if count is None else count
    films = scored[scored["score"].notna()].sort_values("digest").head(count)  # the digests shuffle them
    if films.empty:
        return None

    def read(source: Any) -> dict[str, Any]:
        try:
            return reading(pipeline, pipeline.finder.find(source))
        except Refusal as refusal:
            return {"refusal": str(refusal)}

    def read_copies(film: Any) -> list[dict[str, Any]]:
        picture = pipeline.finder.find(film_bytes(film)).film.unsquashed()
        copies = {UNALTERED: picture} | {name: alter(picture) for name, alter in ALTERATIONS.items()}
        return [read(copy) | {"film": film.Index, "alteration": name} for name, copy in copies.items()]

    def read_all(folder: Path) -> None:
        copies = map_ahead(read_copies, films.reset_index(drop=True).itertuples())
        rows = chain.from_iterable(progress(copies, "Measuring steadiness", total=len(films)))
        pd.DataFrame(rows, columns=["film", "alteration", *READING]).to_parquet(folder / "copies.parquet")

    key = digest(networks_digest(pipeline.manifest), list(films["digest"]), code_digest(__name__))
    readings = pd.read_parquet(build_once(cache / "evaluate" / key, read_all) / "copies.parquet")
    answers = served_scores(pipeline, readings.assign(picture=None))
    return measure_steadiness(answers.join(readings[["film", "alteration"]]), pipeline.manifest)
