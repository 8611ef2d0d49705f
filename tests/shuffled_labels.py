"""A label set with no signal, for `labels._target_=shuffled_labels.by_patient`."""

import numpy as np

from mavidh.data.labels import icu_outcome


def by_patient(films, seed=0):
    """Patients swap their outcomes, as they would in a table that was joined wrongly."""
    outcomes = icu_outcome(films).groupby(films["patient"]).max().dropna()
    outcomes[:] = np.random.default_rng(seed).permutation(outcomes)
    return films["patient"].map(outcomes).astype(float).rename("label")
