"""An answer as one picture: the plain film, the film with outlines, and the figures below them."""

import textwrap
from typing import Literal

import cv2
import numpy as np

from mavidh.imaging.film import Film
from mavidh.inference.answer import Answer
from mavidh.inference.lungs import Lungs
from mavidh.inference.manifest import Manifest
from mavidh.inference.outlines import Outlines, label_legend, legend, trace
from mavidh.tasks.margin import COVERAGE
from mavidh.tasks.scale import Scale

SIDE = 640  # of each film's square; the picture is two wide, and the films are at its top
_MARGIN, _ROW, _LISTED, _PAPER = 20, 30, 12, 24
_WHITE, _GREY, _TRACK, _BAND = (255, 255, 255), (175, 175, 175), (70, 70, 70), (150, 150, 150)
ORANGE, BLUE, _YELLOW = (20, 150, 255), (240, 175, 80), (80, 225, 255)  # BGR

Colour = tuple[int, int, int]


def draw_explanation(answer: Answer, lungs: Lungs, manifest: Manifest) -> np.ndarray:
    """(height, 2 * SIDE, 3), in BGR. The height grows with what there is to say."""
    plain = cv2.cvtColor(in_proportion(lungs.film, SIDE), cv2.COLOR_GRAY2BGR)
    outlined = _outlined(plain.copy(), trace(answer, lungs, manifest))
    columns = [_ratings(answer, manifest), _contributions(answer, manifest)]
    height = max(map(len, columns))
    figures = [np.vstack([column, _paper(height - len(column), SIDE)]) for column in columns]
    return np.vstack(
        [
            np.hstack([_framed(plain), _framed(outlined)]),
            _legend(manifest),
            _headline(answer, manifest),
            np.hstack(figures),
            _footer(answer),
        ]
    )


def in_proportion(film: Film, side: int) -> np.ndarray:
    """The upright film, no longer squashed, with its longer edge `side` pixels long."""
    height, width = (max(1, round(side * edge / max(film.proportions))) for edge in film.proportions)
    method = cv2.INTER_AREA if side < len(film.pixels) else cv2.INTER_CUBIC
    return cv2.resize(film.pixels, (width, height), interpolation=method)


def _outlined(film: np.ndarray, outlines: Outlines) -> np.ndarray:
    size = np.array(film.shape[1::-1])
    for lines, colour, thickness in ((outlines.lungs, BLUE, 1), (outlines.marked, ORANGE, 2)):
        points = [(line * size).astype(np.int32) for line in lines]
        cv2.polylines(film, points, True, colour, thickness, cv2.LINE_AA)
    for text, x, y in outlines.labels:
        _tag(film, text, x * size[0], y * size[1], 0.55)
    return film


def _framed(film: np.ndarray) -> np.ndarray:
    """In the middle of a square, with the patient's sides marked."""
    square, (height, width) = _paper(SIDE, SIDE), film.shape[:2]
    top, left = (SIDE - height) // 2, (SIDE - width) // 2
    square[top : top + height, left : left + width] = film
    for side, x in (("R", left + 24), ("L", left + width - 24)):
        _tag(square, side, x, top + 26, 0.9)
    return square


def _legend(manifest: Manifest) -> np.ndarray:
    strip = _paper(34)
    _write(strip, "the film as the model was given it", _MARGIN, 22, 0.45, _GREY)
    x = SIDE + _MARGIN
    for text, colour in (("lungs", BLUE), (legend(manifest), ORANGE)):
        cv2.line(strip, (x, 17), (x + 18, 17), colour, 2)
        _write(strip, text, x + 26, 22, 0.45, _GREY)
        x += _width(text, 0.45) + 46
    return strip


def _headline(answer: Answer, manifest: Manifest) -> np.ndarray:
    note = f"Flagged for review: {answer.note}".removesuffix(": ") if answer.flagged else answer.note
    lines = textwrap.wrap(note, 125)
    strip = _paper(76 + 24 * len(lines))
    scale = manifest.task.scale
    headline = f"{scale.title} {_rating(scale, answer)}" if scale else f"score {answer.score:.2f}"
    _write(strip, headline, _MARGIN, 36, 1.0, _WHITE, room=SIDE - 2 * _MARGIN)
    threshold = "" if manifest.threshold is None else f" (threshold {manifest.threshold:.2f})"
    facts = [answer.decision and answer.decision + threshold, f"mask quality {answer.mask_quality:.2f}"]
    _write(strip, ", ".join(filter(None, facts)), _MARGIN, 62, 0.5, _GREY)
    _write(strip, label_legend(manifest), SIDE + _MARGIN, 12, 0.45, _GREY)
    if shares := ", ".join(f"{side} lung {share:.0%}" for side, share in answer.involvement.items()):
        _write(strip, f"opaque: {shares}", SIDE + _MARGIN, 62, 0.5, _WHITE)
    for row, line in enumerate(lines):
        _write(strip, line, _MARGIN, 90 + 24 * row, 0.55, _YELLOW, room=2 * (SIDE - _MARGIN))
    return strip


def _ratings(answer: Answer, manifest: Manifest) -> np.ndarray:
    if not manifest.scales:
        heading = "This model gives no ratings."
    elif manifest.margins:
        heading = f"rating, with its {COVERAGE:.0%} interval, on its scale"
    else:
        heading = "rating, on its scale (this model has no intervals)"
    column = _column(heading, len(manifest.scales))
    start, length = 440, 150
    for row, scale in enumerate(manifest.scales):
        y, interval = 54 + _ROW * row, answer.interval(scale.name)
        ends = (
            " ({:.1f} to {:.1f})".format(*interval) if interval else " (no interval)" * bool(manifest.margins)
        )
        _write(column, scale.title, _MARGIN, y, 0.5, _WHITE, room=170)
        _write(column, _rating(scale, answer) + ends, 200, y, 0.5, _WHITE, room=205)
        mark, *band = (
            start + round(length * scale.share(value))
            for value in (answer.ratings[scale.name], *(interval or ()))
        )
        cv2.rectangle(column, (start, y - 7), (start + length, y - 3), _TRACK, cv2.FILLED)
        if band:
            cv2.rectangle(column, (band[0], y - 10), (band[1], y), _BAND, cv2.FILLED)
        cv2.rectangle(column, (mark - 1, y - 14), (mark + 1, y + 4), _WHITE, cv2.FILLED)
        low, high = scale.total_range
        _write(column, f"{low:g}", start - 8, y, 0.45, _GREY, align="right")
        _write(column, f"{high:g}", start + length + 8, y, 0.45, _GREY)
    return column


def _rating(scale: Scale, answer: Answer) -> str:
    total = answer.ratings[scale.name]
    return f"{scale.class_of(total)}, {total:.1f}" if scale.classes else f"{total:.1f}"


def _contributions(answer: Answer, manifest: Manifest) -> np.ndarray:
    if manifest.task.scale:
        return _paper(0, SIDE)
    largest = sorted(answer.contributions.items(), key=lambda pair: -abs(pair[1]))[:_LISTED]
    heading = "finding, value, effect on the log-odds" if answer.findings else "This model names no findings."
    column = _column(heading, len(largest))
    reach, axis = max([1, *(abs(effect) for _, effect in largest)]), 420
    for row, (name, effect) in enumerate(largest):
        y, end = 54 + _ROW * row, axis + round(100 * effect / reach)
        _write(column, name, _MARGIN, y, 0.5, _WHITE, room=210)
        _write(column, f"{answer.findings[name]:.2f}", 290, y, 0.5, _WHITE, align="right")
        cv2.rectangle(column, (axis, y - 12), (end, y + 2), ORANGE if effect > 0 else BLUE, cv2.FILLED)
        _write(column, f"{effect:+z.2f}", 590, y, 0.5, _GREY, align="right")
    return column


def _footer(answer: Answer) -> np.ndarray:
    strip = _paper(40)
    _write(strip, f"model {answer.model}", _MARGIN, 24, 0.5, _WHITE, room=SIDE - 2 * _MARGIN)
    _write(strip, "For research. Not a diagnosis.", SIDE + _MARGIN, 24, 0.5, _GREY)
    return strip


def _column(heading: str, rows: int) -> np.ndarray:
    column = _paper(36 + _ROW * rows, SIDE)
    _write(column, heading, _MARGIN, 24, 0.5, _GREY)
    return column


def _paper(height: int, width: int = 2 * SIDE) -> np.ndarray:
    return np.full((height, width, 3), _PAPER, np.uint8)


def _tag(picture: np.ndarray, text: str, x: float, y: float, size: float) -> None:
    """Centred on a dark patch, to be legible on bone."""
    reach, rise = _width(text, size) // 2 + 4, round(13 * size) + 3
    x, y = round(min(max(x, reach), picture.shape[1] - reach)), round(y)
    cv2.rectangle(picture, (x - reach, y - rise), (x + reach, y + rise), (_PAPER,) * 3, cv2.FILLED)
    _write(picture, text, x - reach + 4, y + round(10 * size), size, _WHITE)


def _width(text: str, size: float) -> int:
    return cv2.getTextSize(text, cv2.FONT_HERSHEY_SIMPLEX, size, 1)[0][0]


def _write(
    picture: np.ndarray,
    text: str,
    x: int,
    y: int,
    size: float,
    colour: Colour,
    *,
    align: Literal["left", "right"] = "left",
    room: int = SIDE,
) -> None:
    """Text that is wider than `room` is made smaller, so that no name is cut."""
    size *= min(1, room / max(_width(text, size), 1))
    x -= _width(text, size) if align == "right" else 0
    cv2.putText(picture, text, (x, y), cv2.FONT_HERSHEY_SIMPLEX, size, colour, 1, cv2.LINE_AA)
