"""What a validation cohort is judged against."""

from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from inspect import isfunction
from typing import Self

import numpy as np
import pandas as pd

from mavidh.data.labels import LabelSet, given, icu_outcome, rated_at_least, rated_severe

_MEANINGS: dict[object, str] = {
    given: "the cohort's label",
    icu_outcome: "whether the patient was ever in intensive care",
    rated_at_least: "{scale} of at least {level:g}",
    rated_severe: "a Brixia total of at least {brixia_at_least}",
}


@dataclass(frozen=True, eq=False)
class Outcome:
    """`labels` has 1, 0 or NaN for each film. `trained_on` and `judged_on` say in words what a 1 means."""

    labels: pd.Series
    trained_on: str
    judged_on: str
    as_trained: bool

    @classmethod
    def of(cls, films: pd.DataFrame, label_set: LabelSet) -> Self:
        """The label set of training. If that does not give both classes here, the cohort's own label.

        A cohort that has no label of its own keeps what the label set gives, which may be NaN throughout.
        """
        meaning = _meaning(label_set)
        films = films.reindex(columns=films.columns.union(["label", "icu_admission"], sort=False))
        labels = pd.Series(np.nan, index=films.index, name="label")
        # A user's label set may read a column that only the training cohort has.
        with suppress(KeyError, AttributeError):
            labels = label_set(films).astype(float)
        if labels.nunique() == 2 or given(films).isna().all():
            return cls(labels, meaning, meaning, as_trained=True)
        is_icu = given(films).eq(films["icu_admission"].notna()).all()
        return cls(given(films), meaning, _MEANINGS[icu_outcome if is_icu else given], as_trained=False)

    def __str__(self) -> str:
        if self.labels.isna().all():
            return "The cohort has no labels, so no outcome is judged."
        if self.as_trained:
            return f"Training and validation have one outcome: {self.trained_on}."
        return (
            f"The model was trained on an outcome that the validation cohort cannot give ({self.trained_on})."
            f" It is validated on another ({self.judged_on}), so only its ranking of the films is reported:"
            " no sensitivity, specificity, accuracy or calibration."
        )


def _meaning(label_set: LabelSet) -> str:
    function, settings = (
        (label_set.func, label_set.keywords) if isinstance(label_set, partial) else (label_set, {})
    )
    if isfunction(function) and function in _MEANINGS:
        return _MEANINGS[function].format(**settings)
    return f"the label set {getattr(function, '__name__', type(function).__name__)}"
