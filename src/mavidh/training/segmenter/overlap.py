"""An exported segmenter's masks, and their overlap with a mask set's."""

from typing import Any

import numpy as np
import pandas as pd

from mavidh.data.film_content import film_bytes
from mavidh.data.mask_sets.files import lay_on_film, read_parts
from mavidh.imaging.masks import Mask, dice, iou
from mavidh.imaging.reader import read_film
from mavidh.inference.graph import Graph
from mavidh.inference.lungs import lung_probability
from mavidh.inference.threads import map_ahead

MEASURED_AT = 512  # as in the paper, whatever size the network takes


def segment(graph: Graph, film: Any) -> tuple[np.ndarray, Mask, Mask]:
    """The pixels of a mask set's row, its true mask, and the graph's."""
    pixels, truth = read_with_mask(film)
    return pixels, truth, lung_probability(graph, pixels) > 0.5


def measure_overlap(graph: Graph, films: pd.DataFrame) -> pd.DataFrame:
    """`films`, with the `dice` and `iou` of each."""
    masks = map_ahead(lambda film: segment(graph, film)[1:], films.itertuples())
    scores = np.array([(dice(*pair), iou(*pair)) for pair in masks])
    return films.assign(dice=scores[:, 0], iou=scores[:, 1])


def read_with_mask(film: Any) -> tuple[np.ndarray, Mask]:
    """The pixels of a mask set's row and its true mask, both `MEASURED_AT` pixels square."""
    found = read_film(film_bytes(film), size=MEASURED_AT)
    return found.pixels, lay_on_film(read_parts(film.masks, film.file), found)
