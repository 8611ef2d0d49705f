"""Our steps after the segmenter, held against the paper's in plain OpenCV and against its published files."""

from collections.abc import Callable, Mapping
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from mavidh.evaluation.report.plotting import panels, show_film
from mavidh.imaging.masks import Mask
from mavidh.imaging.preprocess import Preprocessing, isolate, lung_box, resize
from mavidh.imaging.reader import read_film

_SIDE, _NETWORK_SIDE = 512, 224


def papers_steps(file: Path, mask: Mask) -> tuple[np.ndarray, Mask]:
    """As the authors' code takes them, with none of ours: the picture, and where its lungs are."""
    lungs = cv2.resize(_grey(file), (_SIDE, _SIDE), interpolation=cv2.INTER_AREA) * mask
    left, top, width, height = cv2.boundingRect(lungs)
    crop = lungs[top : top + height, left : left + width]
    stretched = cv2.resize(crop, (_SIDE, _SIDE), interpolation=cv2.INTER_NEAREST)
    return cv2.createCLAHE(3, (64, 64)).apply(cv2.equalizeHist(stretched)), stretched > 0


def our_steps(file: Path, mask: Mask, settings: Preprocessing) -> np.ndarray:
    film = read_film(file, size=settings.size)
    weights = film.from_picture(mask.astype(np.float32))
    steps, _ = isolate(film.pixels, weights, lung_box(weights, settings), settings)
    return [*steps.values()][-1]


def compare_preprocessing(
    pictures: Mapping[Path, Path], find_lungs: Callable[[Path], np.ndarray], settings: Preprocessing
) -> tuple[pd.DataFrame, Figure]:
    """`pictures` are the published files, by their film. They are compared at the DenseNet's size."""
    figure, axes = panels(3, len(pictures), width=2, height=2.2, margins=(0.05, 0.05, 0.05, 0.3))
    rows = []
    for column, (film, published) in zip(axes.reshape(3, -1).T, pictures.items(), strict=True):
        mask = resize(find_lungs(film).astype(np.float32), _SIDE) > 0.5
        by_the_paper, visible = papers_steps(film, mask)
        made = _grey(published), by_the_paper, our_steps(film, mask, settings)
        theirs, reference, ours = (resize(each.astype(np.float32), _NETWORK_SIDE) for each in made)
        titles = {"the published file": theirs, "the paper's steps": reference, "ours": ours}
        for each, (title, picture) in zip(column, titles.items(), strict=True):
            show_film(each, picture, title)
        # The black around the lungs would flatter the agreement.
        lungs = resize(visible.astype(np.float32), _NETWORK_SIDE) > 0.5
        rows.append(
            {
                "name": film.name,
                "published_is_unprocessed": np.array_equal(made[0], _grey(film)),
                "published_correlation": np.corrcoef(ours.ravel(), theirs.ravel())[0, 1],
                "correlation": np.corrcoef(ours[lungs], reference[lungs])[0, 1],
                "grey_level_error": np.abs(ours - reference)[lungs].mean(),
            }
        )
    return pd.DataFrame(rows), figure


def _grey(file: Path) -> np.ndarray:
    return np.asarray(cv2.imdecode(np.fromfile(file, np.uint8), cv2.IMREAD_GRAYSCALE))
