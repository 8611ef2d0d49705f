"""Other people's scores of the validation films, as `peer_*` columns."""

from pathlib import Path

import pandas as pd

from mavidh.data.columns import peer_column
from mavidh.data.film_content import film_bytes
from mavidh.errors import MavidhError
from mavidh.evaluation.analyses.brought_scores import brought_scores
from mavidh.evaluation.analyses.cohen import CACHED_WEIGHTS, cohen_scores
from mavidh.inference.bundle import sha256
from mavidh.progress import progress
from mavidh.stages.cache import build_once, digest
from mavidh.stages.code import code_digest
from mavidh.stages.settings import EvaluationSettings


def brought(settings: EvaluationSettings, films: pd.DataFrame) -> pd.DataFrame:
    tables = {peer_column(name): csv for name, csv in settings.comparators.items()}
    if taken := tables.keys() & set(films):
        raise MavidhError(
            f"The validation cohort has a {min(taken)} already; give the comparator another name."
        )
    return pd.DataFrame({name: brought_scores(csv, films) for name, csv in tables.items()}, films.index)


def densenet_weights(settings: EvaluationSettings) -> Path | None:
    path = Path(settings.densenet_weights or CACHED_WEIGHTS).expanduser()
    if settings.densenet_weights and not path.is_file():
        raise MavidhError(f"evaluation.densenet_weights is {path}, which is not a file.")
    return path if path.is_file() else None


def cohen(settings: EvaluationSettings, films: pd.DataFrame, cache: Path) -> pd.DataFrame:
    """No columns, unless the DenseNet's weights are at hand."""
    if (weights := densenet_weights(settings)) is None:
        return films[[]]

    def score(folder: Path) -> None:
        files = progress(map(film_bytes, films.itertuples()), "Cohen's scores", total=len(films))
        cohen_scores(files, weights).to_parquet(folder / "scores.parquet")

    key = digest(sha256(weights), list(films["digest"]), code_digest(__name__))
    folder = build_once(cache / "evaluate" / key, score)
    return pd.read_parquet(folder / "scores.parquet").set_axis(films.index)
