"""Cohen et al.'s extent and opacity: two lines through the DenseNet's raw 'Lung Opacity' logit."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd

from mavidh.data.columns import peer_column
from mavidh.imaging.film import Film
from mavidh.imaging.preprocess import resize
from mavidh.imaging.reader import read_film

# Asking torchxrayvision for this would take seconds of imports in every evaluation.
CACHED_WEIGHTS = Path(
    "~/.torchxrayvision/models_data/nih-pc-chex-mimic_ch-google-openi-kaggle-densenet121-d121-tw-lr001-rot45"
    "-tr15-sc15-seed0-best.pt"
)
# By the peer's name: slope, intercept, and the top of its scale.
_LINES = {
    "cohen_extent": (0.8705248236656189, 3.4137437, 8),
    "cohen_opacity": (0.5484423041343689, 2.5535977, 6),
}


def cohen_scores(files: Iterable[str | bytes], weights: Path) -> pd.DataFrame:
    """The network sees the centre of the whole film, with nothing hidden."""
    import torch

    from mavidh.training.extractors.densenet import RELEASE, load_densenet

    network, opacity = load_densenet(str(weights)), RELEASE["labels"].index("Lung Opacity")
    squares = (_centre(read_film(file), RELEASE["input_resolution"]) / 255 * 2048 - 1024 for file in files)
    with torch.inference_mode():
        logits = np.array(
            [network(torch.from_numpy(square)[None, None])[0, opacity].item() for square in squares]
        )
    lines = _LINES.items()
    return pd.DataFrame({peer_column(name): (a * logits + b).clip(0, top) for name, (a, b, top) in lines})


def _centre(film: Film, size: int) -> np.ndarray:
    """The film's pixels are squashed to a square, so its centre square is an oblong of them."""
    side = len(film.pixels)
    top, left = (round(side * (1 - min(film.proportions) / length) / 2) for length in film.proportions)
    return resize(film.pixels[top : side - top, left : side - left].astype(np.float32), size)
