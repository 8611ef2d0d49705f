"""Single patients: their scores day by day, and the films that disagree most with their stage."""

from dataclasses import dataclass

import cv2
import numpy as np
import pandas as pd

from mavidh.evaluation.analyses.groups import has_stages, shown_groups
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
    """The highest scores where the lowest are expected, and the reverse; one film a patient."""
    scored = films.dropna(subset="score").sort_values("score", kind="stable")
    (mild, mild_rows), *severe = shown_groups(scored).items()
    severe = severe[:2] if has_stages(scored) else severe  # near release is expected in between
    severe_rows = np.any([rows for _, rows in severe], axis=0)
    cases = {
        f"Highest scores: {mild}": scored[mild_rows][::-1],
        f"Lowest scores: {' or '.join(name for name, _ in severe)}": scored[severe_rows],
    }
    shown = {name: part.drop_duplicates("patient").head(count) for name, part in cases.items()}
    return {name: part for name, part in shown.items() if len(part)}


@dataclass(frozen=True)
class Timeline:
    films: pd.DataFrame  # one patient's, by day
    admission: float  # the days of the ICU stay; NaN where they are unknown
    release: float

    @property
    def days(self) -> tuple[float, float]:
        """The first and the last to draw."""
        days = np.array([*self.films["day"], self.admission, self.release])
        return np.floor(np.nanmin(days)) - 1, np.ceil(np.nanmax(days)) + 1

    @property
    def ticks(self) -> range:
        first, last = map(int, self.days)
        rough = max((last - first) / 10, 1)
        step = next(each for each in np.array([1, 2, 5, 10]) * 10 ** int(np.log10(rough)) if each >= rough)
        return range(first + -first % step, last + 1, step)


def timelines(films: pd.DataFrame, count: int) -> list[Timeline]:
    """Of the `count` patients who have the most films with a `day`."""
    patients = [part for _, part in films.dropna(subset="day").sort_values("day").groupby("patient")]
    return [
        Timeline(
            part,
            *((part["day"] + part[event]).dropna().median() for event in ("icu_admission", "icu_release")),
        )
        for part in sorted(patients, key=len, reverse=True)[:count]
    ]
