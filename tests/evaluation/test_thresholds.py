import numpy as np
import pandas as pd
import pytest
from scored_tables import scored

from mavidh.errors import MavidhError
from mavidh.evaluation.metrics.thresholds import best_threshold, threshold_for

TABLE = pd.DataFrame(
    {
        "label": [0, 0, 1, 0, 1, 0, 1, 1, np.nan, 1],
        "score": [0.1, 0.2, 0.3, 0.4, 0.6, 0.6, 0.8, 0.9, 0.5, np.nan],
    }
)


@pytest.mark.parametrize(
    ("stated", "threshold"),
    [
        ({"sensitivity": 1}, 0.25),
        ({"sensitivity": 0.76}, 0.25),
        ({"sensitivity": 0.75}, 0.5),
        ({"specificity": 0.75}, 0.5),
        ({"specificity": 1}, 0.7),
        ({}, 0.7),
    ],
)
def test_a_threshold_lies_half_way_to_the_next_score(stated, threshold):
    assert threshold_for(TABLE, **stated) == pytest.approx(threshold)


@pytest.mark.parametrize("share", [0.07, 0.5, 0.9, 1])
def test_the_stated_figure_is_just_reached(share):
    films = scored(patients=100).assign(label=lambda films: 1 * (films.index % 3 == 0))  # ties at 0 and at 1
    yes, no = (films["score"][films["label"] == label] for label in (1, 0))
    cut = threshold_for(films, sensitivity=share)
    assert np.mean(yes >= cut) >= share > np.mean(yes > yes[yes >= cut].min())
    cut = threshold_for(films, specificity=share)
    assert np.mean(no < cut) >= share > np.mean(no < no[no < cut].max())
    assert threshold_for(films) == best_threshold(films)


@pytest.mark.parametrize(
    ("label", "stated", "cause"),
    [
        (TABLE["label"], {"sensitivity": 90}, "at most 1, not 90"),
        (TABLE["label"], {"specificity": 0}, "above 0"),
        (TABLE["label"], {"sensitivity": 0.9, "specificity": 0.9}, "not for both"),
        (0, {"sensitivity": 0.9}, "labelled yes"),
        (1, {}, "labelled no"),
    ],
)
def test_a_threshold_that_cannot_be_chosen_says_why(label, stated, cause):
    with pytest.raises(MavidhError, match=cause):
        threshold_for(TABLE.assign(label=label), **stated)
