"""Label sets. Each gives 1, 0 or NaN for every film; a film with NaN is left out of fitting."""

from collections.abc import Callable

import pandas as pd

from mavidh.errors import MavidhError
from mavidh.tasks.scale import built_in_scales

LabelSet = Callable[[pd.DataFrame], pd.Series]


def given(films: pd.DataFrame) -> pd.Series:
    """The cohort's own label. For Cohen it is the paper's: 'future icu' against 'not icu'."""
    return films["label"].astype(float)


def icu_outcome(films: pd.DataFrame) -> pd.Series:
    """Whether the patient was ever in intensive care, before the film or after it."""
    return films["went_icu"].astype(float).rename("label")


def rated_at_least(films: pd.DataFrame, *, scale: str, level: float) -> pd.Series:
    """Whether the total on any scale reaches `level`."""
    total = films.reindex(columns=[scale])[scale]
    return total.ge(level).astype(float).where(total.notna()).rename("label")


def rated_severe(films: pd.DataFrame, *, brixia_at_least: float) -> pd.Series:
    """Whether the reference rater's Brixia total reaches `brixia_at_least`."""
    low, high = built_in_scales()["brixia"].total_range
    if not low < brixia_at_least <= high:
        raise MavidhError(f"brixia_at_least must be above {low} and at most {high}, not {brixia_at_least}.")
    return rated_at_least(films, scale="brixia", level=brixia_at_least)
