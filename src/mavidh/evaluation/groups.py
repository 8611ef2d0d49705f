"""The paper's four stages of an ICU stay. They overlap, and some films are in none."""

import pandas as pd

NEAR = 2  # days


def stage_groups(films: pd.DataFrame) -> dict[str, pd.Series]:
    """Which films are in each group, in the order of a stay."""
    admission, release = films["icu_admission"], films["icu_release"]
    return {
        "not ICU": admission.isna() & films["label"].eq(0),
        "near admission": admission.abs() < NEAR,
        "in ICU": (admission < 0) & (release > 0),
        "near release": release.abs() < NEAR,
    }
