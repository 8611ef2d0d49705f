"""Single patients: their scores day by day, and the films that disagree most with their stage."""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
import pandas as pd

from mavidh.data.columns import prediction_column
from mavidh.evaluation.analyses.groups import grouping, shown_groups
from mavidh.inference.lungs import Lungs

_PICTURE_HEIGHT = 160


def lung_picture(lungs: Lungs) -> bytes:
    """A small JPEG of the lungs alone. What lies around them may have a patient's name burnt in."""
    left, top, right, bottom = map(round, lungs.box)
    crop = (lungs.film.pixels * lungs.weights)[top : bottom + 1, left : right + 1]
    height, width = np.multiply(crop.shape, lungs.film.proportions)
    size = round(_PICTURE_HEIGHT * np.clip(width / height, 0.5, 2)), _PICTURE_HEIGHT
    small = cv2.resize(crop, size, interpolation=cv2.INTER_AREA).astype(np.uint8)
    return cv2.imencode(".jpg", small, [cv2.IMWRITE_JPEG_QUALITY, 80])[1].tobytes()


def disagreeing(films: pd.DataFrame, count: int) -> dict[str, pd.DataFrame]:
    """By heading: the highest scores where the lowest are expected, and the reverse; one film a patient.

    Without stages or labels, they are the highest and the lowest of all.
    """
    scored = films.dropna(subset="score").sort_values("score", kind="stable")
    if (kind := grouping(scored)) is None:
        half = len(scored) // 2
        return _first({"Highest scores": scored[half:][::-1], "Lowest scores": scored[:half]}, count)
    (mild, mild_rows), *severe = shown_groups(scored).items()
    severe = severe[:2] if kind == "stage" else severe  # near release is expected in between
    severe_rows = np.any([rows for _, rows in severe], axis=0)
    cases = {
        f"Highest scores: {mild}": scored[mild_rows][::-1],
        f"Lowest scores: {' or '.join(name for name, _ in severe)}": scored[severe_rows],
    }
    return _first(cases, count)


def largest_errors(films: pd.DataFrame, rating: str, count: int) -> dict[str, pd.DataFrame]:
    """By heading: the films predicted furthest above their rating, and furthest below; one film a patient."""
    errors = (films[prediction_column(rating)] - films[rating]).sort_values(kind="stable")
    cases = {
        "Predicted above the rating": films.loc[errors.index[errors > 0][::-1]],
        "Predicted below the rating": films.loc[errors.index[errors < 0]],
    }
    return _first(cases, count)


def _first(cases: dict[str, pd.DataFrame], count: int) -> dict[str, pd.DataFrame]:
    shown = {name: part.drop_duplicates("patient").head(count) for name, part in cases.items()}
    return {name: part for name, part in shown.items() if len(part)}


@dataclass(frozen=True)
class Timeline:
    films: pd.DataFrame  # one patient's, by day
    admission: float  # the days of the ICU stay; NaN where they are unknown
    release: float

    @property
    def rows(self) -> list[dict[str, Any]]:
        """The films as records, which a template reads faster than a table."""
        return [dict(zip(self.films.columns, row, strict=True)) for row in self.films.to_numpy(object)]

    @property
    def days(self) -> tuple[float, float]:
        """The first and the last to draw."""
        days = np.array([*self.films["day"], self.admission, self.release])
        return np.floor(np.nanmin(days)) - 1, np.ceil(np.nanmax(days)) + 1

    @property
    def ticks(self) -> range:
        first, last = map(int, self.days)
        rough = max((last - first) / 10, 1)
        step = next(size for size in np.array([1, 2, 5, 10]) * 10 ** int(np.log10(rough)) if size >= rough)
        return range(first + -first % step, last + 1, step)


def timelines(films: pd.DataFrame, count: int) -> list[Timeline]:
    """Of the `count` patients who have the most films with a `day`.

    There are none if they would show nothing: no scores, or one film a patient and no ICU dates.
    """
    dated = films.dropna(subset="day").sort_values("day")
    if not dated["score"].count() or (dated["patient"].is_unique and grouping(dated) != "stage"):
        return []
    patients = [part for _, part in dated.groupby("patient")]
    return [
        Timeline(
            part,
            *((part["day"] + part[event]).dropna().median() for event in ("icu_admission", "icu_release")),
        )
        for part in sorted(patients, key=len, reverse=True)[:count]
    ]
