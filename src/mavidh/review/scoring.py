"""The model behind a timeline, and its reading of each film."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import mavidh
from mavidh.errors import MavidhError
from mavidh.inference.pipeline import Pipeline
from mavidh.inference.repeats import NO_FILE, once_each
from mavidh.progress import progress
from mavidh.review.course import ReadFilm
from mavidh.review.films import DatedFilm, Source, check_cells
from mavidh.review.measure import Measure, Reading


def model_for(sources: Sequence[Source], model: str | None) -> Pipeline:
    """Only the model that gave some scores knows how large a change in them must be."""
    labels = sorted(
        {label for source in sources if source.scores for label in source.scores.text("model")} - {""}
    )
    if not labels:
        return mavidh.load(model or mavidh.CHAMPION)
    if len(labels) > 1:
        raise MavidhError(
            f"The scores are of {' and '.join(labels)}, and a step between two models is not the patient's. "
            "Score all the films with one."
        )
    (label,) = labels
    advice = f"The scores are of {label}. Give that model's folder or URI with --model."
    if not model and label.startswith("bundle/"):
        raise MavidhError(advice)
    try:
        pipeline = mavidh.load(model or f"models:/{label}")
    except MavidhError as error:
        raise MavidhError(f"{advice} {error}") from error
    if label not in (pipeline.label, f"bundle/{pipeline.manifest.checksum[:12]}"):
        raise MavidhError(f"{advice} The one given is {pipeline.label}.")
    return pipeline


def read_all(sources: Sequence[Source], pipeline: Pipeline, measure: Measure) -> list[ReadFilm]:
    """Films are scored, unless their table holds their scores."""
    read, waiting = list[ReadFilm](), list[DatedFilm]()
    for source in sources:
        if source.scores:
            readings = measure.of_table(source.scores)
            check_cells(source.scores)
            read += [ReadFilm(film, readings[row]) for row, film in source.films.items()]
        else:
            waiting += source.films.values()

    def score(files: list[Path]) -> Iterator[Reading]:
        return map(measure.of_answer, pipeline.score_many(files))

    scored = once_each(score, [film.file for film in waiting], blank=Reading(None, note=NO_FILE))
    return [*read, *map(ReadFilm, waiting, progress(scored, "Scoring", total=len(waiting)), strict=True)]
