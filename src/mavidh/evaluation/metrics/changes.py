"""The steps between each patient's successive films."""

from collections.abc import Sequence

import pandas as pd


def successive_changes(films: pd.DataFrame, columns: Sequence[str]) -> pd.DataFrame:
    """A row for each step: the `patient`, and how far each of `columns` moved."""
    dated = films.reindex(columns=["patient", "day", *columns]).dropna(subset="day")
    dated = dated.sort_values("day", kind="stable")
    steps = dated.groupby("patient").diff().assign(patient=dated["patient"])
    return steps[steps["day"] > 0]  # films of one time have no order
