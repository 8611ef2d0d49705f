"""Refusal of pictures that need no model to tell them from a radiograph."""

import numpy as np

from mavidh.errors import Refusal
from mavidh.imaging.grey import to_grey

GRID_SIDE = 64
MIN_RELATIVE_RANGE = 1e-5  # resizing leaves rounding errors in a constant picture
MIN_MID_TONE_SHARE = 0.2  # real films have over 0.5
MIN_NEIGHBOUR_CORRELATION = 0.3  # noise has 0, and real films over 0.6
# Both are shares of the grey range. Stray colour is about 0.1 or more in photographs, under 0.01 in films.
MAX_TINT = 0.4
MAX_STRAY_COLOUR = 0.06
MAX_OTHER_HUES = 0.1  # as a share of the tint; photographed films have about 0.05


def check_plausible(pixels: np.ndarray, black: float, white: float) -> None:
    """`pixels` are grey or RGB values at their own size, whose grey levels run from `black` to `white`."""
    # Picked, not averaged: averaging would smooth noise away.
    rows, columns = (np.linspace(0, side - 1, GRID_SIDE).astype(int) for side in pixels.shape[:2])
    sample = pixels[np.ix_(rows, columns)]
    grey = to_grey(sample).astype(np.float64)
    if _is_noise(grey.clip(*np.percentile(grey, (1, 99)))):
        raise Refusal("the picture is noise or a fine pattern, not a radiograph")
    if white - black <= MIN_RELATIVE_RANGE * max(abs(black), abs(white), 1e-30):
        raise Refusal("the picture is blank: nearly all of it has one grey level")
    tone = (grey.clip(black, white) - black) / (white - black)
    if sample.ndim == 3 and _is_colourful((sample - grey[..., None]) / (white - black), tone):
        raise Refusal("the picture is a colour photograph or drawing, not a radiograph")
    if np.mean((tone > 0.05) & (tone < 0.95)) < MIN_MID_TONE_SHARE:
        raise Refusal("the picture is only black and white, like a mask or a page of text")


def _is_noise(grey: np.ndarray) -> bool:
    centred = grey - grey.mean()
    covariance = (np.mean(centred[1:] * centred[:-1]) + np.mean(centred[:, 1:] * centred[:, :-1])) / 2
    return bool(covariance < MIN_NEIGHBOUR_CORRELATION * grey.var())


def _is_colourful(chroma: np.ndarray, tone: np.ndarray) -> bool:
    """A tinted film has one hue, or faint colours that follow from grey level.

    Annotations cover under a quarter of a film. A photograph of one hue is left to the screen.
    """
    chroma = chroma.reshape(-1, 3)
    saturation = np.ptp(chroma, axis=1)
    hue = chroma.mean(0) / max(np.linalg.norm(chroma.mean(0)), 1e-9)
    other_hues = np.linalg.norm(chroma - np.outer((chroma @ hue).clip(0), hue), axis=1)
    if np.percentile(other_hues, 75) <= MAX_OTHER_HUES * np.median(saturation):
        return False
    powers = np.vander(tone.ravel(), 4)
    tint = powers @ np.linalg.lstsq(powers, chroma)[0]
    stray = np.minimum(saturation, np.ptp(chroma - tint, axis=1))
    return bool(np.median(saturation) > MAX_TINT or np.percentile(stray, 75) > MAX_STRAY_COLOUR)
