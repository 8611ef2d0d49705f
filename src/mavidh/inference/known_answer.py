"""A phantom stored in the bundle with what each step made of it, so that drifted code is an error.

Hashes vouch for the files; this vouches for the code and the libraries that run them. The steps after the
segmenter start from the phantom's true mask. A segmenter trained on real films is unsure of a drawn chest, so
its own mask would vary between processors, and the screen may refuse the phantom outright.
"""

import json
from pathlib import Path
from typing import TYPE_CHECKING

import cv2
import numpy as np

from mavidh.imaging.masks import Mask
from mavidh.imaging.preprocess import clean_lungs, lung_box, resize
from mavidh.imaging.reader import read_film
from mavidh.inference.bundle import BundleError
from mavidh.inference.features import lungs_only
from mavidh.inference.lungs import Lungs, lung_probability
from mavidh.inference.manifest import Manifest

if TYPE_CHECKING:
    from mavidh.inference.pipeline import Pipeline

PHANTOM = "phantom.png"
PHANTOM_MASK = "phantom_mask.png"
KNOWN_ANSWER = "known_answer.json"


def tolerances(manifest: Manifest) -> dict[str, float]:
    """Networks round differently from one processor to the next, and int8 magnifies that."""
    return {
        "lung probabilities": 0.1,  # each the mean of a sixteenth of the film
        "preprocessed picture": 0.5,  # grey levels, each the mean of a 64th of the picture
        "features": 0.05,  # of the largest
        "score": 0.04 if manifest.int8 else 0.01,
    }


def write_phantom(folder: Path, pixels: np.ndarray, mask: Mask) -> None:
    soft_mask = cv2.GaussianBlur(mask.astype(np.uint8) * 255, (0, 0), 2)
    for name, picture in {PHANTOM: pixels, PHANTOM_MASK: soft_mask}.items():
        (folder / name).write_bytes(cv2.imencode(".png", picture)[1].tobytes())


def record_answer(pipeline: Pipeline, folder: Path) -> None:
    steps = trace_phantom(pipeline, folder)
    (folder / KNOWN_ANSWER).write_text(json.dumps({name: each.tolist() for name, each in steps.items()}))


def check_answer(pipeline: Pipeline, folder: Path) -> None:
    found = trace_phantom(pipeline, folder)
    for step, recorded in json.loads((folder / KNOWN_ANSWER).read_bytes()).items():
        gap = np.abs(found[step] - recorded).max()
        allowed = tolerances(pipeline.manifest)[step] * (np.abs(recorded).max() if step == "features" else 1)
        if not gap <= allowed:
            raise BundleError(
                f"{pipeline.label} does not repeat its known answer ({step}: off by {gap:.3g}, where"
                f" {allowed:.3g} is allowed). Use the library versions in its requirements.txt."
            )


def trace_phantom(pipeline: Pipeline, folder: Path) -> dict[str, np.ndarray]:
    """All the work of scoring a film, but for the screen."""
    settings = pipeline.manifest.preprocessing
    film = read_film(folder / PHANTOM, size=settings.size)
    mask = cv2.imdecode(np.fromfile(folder / PHANTOM_MASK, np.uint8), cv2.IMREAD_GRAYSCALE)
    weights = clean_lungs(resize(np.asarray(mask, np.float32) / 255, settings.size), settings)
    lungs = Lungs(film, weights, lung_box(weights, settings), 1.0)
    features = pipeline.features(lungs)
    return {
        "lung probabilities": resize(lung_probability(pipeline.finder._segmenter, film.pixels), 4),
        "preprocessed picture": resize(lungs_only(lungs, settings)[0], 8),
        "features": features,
        "score": np.array(pipeline.answer(lungs, features).score),
    }
