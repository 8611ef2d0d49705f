"""Finding the radiograph within a picture: inside a frame, a letterbox, padding or a viewer's window.

What is drawn around a film is flat, while a film's grey level changes from one place to the next.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from mavidh.imaging.grey import sample_lines

_SURVEYED = 128  # lines across the picture, and samples along each
_MIN_TEXTURE = 0.25  # of a film's line, as a share of the most textured line's; a line of text has less
_MIN_LIKENESS = 0.5  # the correlation of a film's line with the next
_MAX_RIPPLE = 0.1  # of a flat line in a JPEG, as a share of the usual line's variation
_MIN_PART = 0.5  # of the largest band; a smaller one is a thumbnail, a ruler or a caption
_MAX_SLIVER = 0.005  # of the side; a film's own dark edge is this thin, and only a JPEG's has texture
_MIN_SIDE = 32  # pixels; what is left must be a picture
_ROUNDS = 12  # frames may be nested
# A frame with grain, or with a JPEG's ripples, is told by its straight edge. Both are shares of the range.
_MAX_GRAIN, _MIN_STEP = 0.05, 0.1


class Region(NamedTuple):
    """In whole pixels. `bottom` and `right` are one past the last."""

    top: int
    bottom: int
    left: int
    right: int

    @property
    def shape(self) -> tuple[int, int]:
        return self.bottom - self.top, self.right - self.left

    def of(self, pixels: np.ndarray) -> np.ndarray:
        return pixels[self.top : self.bottom, self.left : self.right]


def find_radiograph(pixels: np.ndarray) -> Region:
    """`pixels` are grey or RGB values. A plain border never changes which part of a film is found."""
    region = Region(0, len(pixels), 0, pixels.shape[1])
    for _ in range(_ROUNDS):
        inside = region.of(pixels)
        for margins in (_plain_margins, _grainy_margins, _untextured_margins):
            (top, bottom), (left, right) = margins(inside), margins(inside.swapaxes(0, 1))
            found = Region(region.top + top, region.bottom - bottom, region.left + left, region.right - right)
            if found != region and min(found.shape) >= _MIN_SIDE:
                break
        else:
            break
        region = found
    return region


def _plain_margins(pixels: np.ndarray) -> tuple[int, int]:
    """Here and below: how many rows to drop from the top, and from the bottom."""

    def plain(rows: np.ndarray) -> np.ndarray:
        return (rows == rows[:, :1]).reshape(len(rows), -1).all(1)

    return _leading(pixels, plain), _leading(pixels[::-1], plain)


def _untextured_margins(pixels: np.ndarray) -> tuple[int, int]:
    """Toolbars, panels and lettering. Two large bands are both kept: a white spine may part two lungs."""
    rows = np.linspace(0, len(pixels) - 1, min(len(pixels), _SURVEYED)).round().astype(int)
    lines = sample_lines(pixels, _SURVEYED, rows)
    texture = _texture(lines)
    least = _MIN_TEXTURE * texture.max()
    textured = texture >= least
    # A smooth stretch of film has little texture, but each of its lines is like the next.
    joined = (textured[1:] & textured[:-1]) | (_likeness(lines) > _MIN_LIKENESS)
    band_of = np.r_[0, np.cumsum(~joined)]
    sizes = np.bincount(band_of, texture * textured)
    film = rows[sizes[band_of] >= _MIN_PART * sizes.max()]

    def margin(picture: np.ndarray, inside: int) -> int:
        """The edge lies between the film's first surveyed line and the one before it."""
        outside = max(inside - int(rows[1]) - 1, 0)
        between = picture[outside:inside]
        count = outside + _leading(between, lambda part: _texture(sample_lines(part, _SURVEYED)) < least)
        return count if count > _MAX_SLIVER * len(picture) else 0

    return margin(pixels, int(film[0])), margin(pixels[::-1], int(rows[-1] - film[-1]))


def _grainy_margins(pixels: np.ndarray) -> tuple[int, int]:
    span = float(np.ptp(sample_lines(pixels[:: max(len(pixels) // 16, 1)], 16)))

    def even(rows: np.ndarray) -> np.ndarray:
        levels = np.sort(sample_lines(rows, _SURVEYED))
        return levels[:, -_SURVEYED // 16] - levels[:, _SURVEYED // 16] <= _MAX_GRAIN * span

    def margin(picture: np.ndarray) -> int:
        if not 0 < (count := _leading(picture, even)) < len(picture) // 2:
            return 0
        frame, film = sample_lines(picture, _SURVEYED, np.array([max(count - 2, 0), count + 1]))
        return count if np.percentile(np.abs(film - frame), 80) > _MIN_STEP * span else 0

    return margin(pixels), margin(pixels[::-1])


def _texture(lines: np.ndarray) -> np.ndarray:
    """The share of each line's samples that differ from both their neighbours."""
    changes = lines[:, 1:] != lines[:, :-1]
    return (changes[:, 1:] & changes[:, :-1]).mean(1)


def _likeness(lines: np.ndarray) -> np.ndarray:
    """The correlation of each line with the next; 0 beside a flat one."""
    centred = lines - lines.mean(1, keepdims=True)
    lengths = np.linalg.norm(centred, axis=1)
    units = centred / np.where(lengths > _MAX_RIPPLE * np.median(lengths), lengths, np.inf)[:, None]
    return (units[1:] * units[:-1]).sum(1)


def _leading(pixels: np.ndarray, holds: Callable[[np.ndarray], np.ndarray]) -> int:
    """How many rows from the top it holds for. Most films have no border, so few rows are tried at first."""
    count = 0
    while len(rows := pixels[count : count + min(count + 1, 256)]):
        if not (verdicts := holds(rows)).all():
            return count + int(verdicts.argmin())
        count += len(rows)
    return count
