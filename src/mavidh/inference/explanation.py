"""An answer, drawn on its film."""

import cv2
import numpy as np

from mavidh.imaging.preprocess import resize
from mavidh.inference.answer import Answer
from mavidh.inference.lungs import Lungs

# Each Brixia zone's half and third of the lungs' box. The patient's right is the film's left.
_ZONES = {f"brixia_{letter}": divmod(index, 3) for index, letter in enumerate("abcdef")}
_SIDE, _PANEL, _LISTED = 640, 440, 12
_WHITE, _GREY, _RAISES, _LOWERS = (255, 255, 255), (170, 170, 170), (20, 130, 240), (230, 160, 70)  # BGR


def draw_explanation(answer: Answer, lungs: Lungs) -> np.ndarray:
    """The film with its zones' ratings, beside the findings that move the score most. In BGR."""
    height, width = lungs.film.proportions
    film = cv2.resize(_tinted_film(answer, lungs), (round(_SIDE * width / height), _SIDE))
    box = np.reshape(lungs.box, (2, 2)) * np.array(film.shape[1::-1]) / len(lungs.weights)
    for name, (half, third) in _ZONES.items():
        if name in answer.findings:
            x, y = box[0] + (box[1] - box[0]) * [0.25 + half / 2, (third + 0.5) / 3]
            _write(film, f"{name[-1].upper()} {answer.findings[name]:.1f}", x - 28, y + 8, 0.7, _WHITE)
    return np.hstack([film, _panel(answer)])


def _tinted_film(answer: Answer, lungs: Lungs) -> np.ndarray:
    ratings = np.zeros((3, 2), np.float32)
    for name, (half, third) in _ZONES.items():
        ratings[third, half] = answer.findings.get(name, 0) / 3
    places = (np.arange(_SIDE) + 0.5) * len(lungs.weights) / _SIDE
    thirds = np.digitize(places, np.linspace(lungs.box.top, lungs.box.bottom, 4)[1:-1])
    halves = np.digitize(places, [(lungs.box.left + lungs.box.right) / 2])
    weights = resize(lungs.weights, _SIDE)
    tint = (0.35 * ratings[np.ix_(thirds, halves)] * weights)[..., None]
    film = (resize(lungs.film.pixels, _SIDE)[..., None] * (1 - tint) + tint * _RAISES).astype(np.uint8)
    outlines, _ = cv2.findContours((weights > 0.5).astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    return cv2.drawContours(film, outlines, -1, _LOWERS, 1, cv2.LINE_AA)


def _panel(answer: Answer) -> np.ndarray:
    panel = np.full((_SIDE, _PANEL, 3), 24, np.uint8)
    _write(panel, f"score {answer.score:.2f}", 20, 50, 1.1, _WHITE)
    _write(panel, f"mask quality {answer.mask_quality:.2f}", 20, 80, 0.5, _GREY)
    heading = "finding, value, effect on the log-odds" if answer.findings else "This model names no findings."
    _write(panel, heading, 20, 125, 0.5, _GREY)
    largest = sorted(answer.contributions.items(), key=lambda each: -abs(each[1]))[:_LISTED]
    reach, axis = max([1, *(abs(effect) for _, effect in largest)]), 320
    for row, (name, effect) in enumerate(largest):
        y = 160 + 34 * row
        _write(panel, name[:24], 20, y, 0.45, _WHITE)
        _write(panel, f"{answer.findings[name]:.2f}", 215, y, 0.45, _WHITE)
        end = axis + round(50 * effect / reach)
        cv2.rectangle(panel, (axis, y - 14), (end, y + 2), _RAISES if effect > 0 else _LOWERS, cv2.FILLED)
        _write(panel, f"{effect:+.2f}", 380, y, 0.45, _GREY)
    _write(panel, answer.note[:56], 20, _SIDE - 45, 0.45, _RAISES)
    _write(panel, "For research. Not a diagnosis.", 20, _SIDE - 20, 0.45, _GREY)
    return panel


def _write(picture: np.ndarray, text: str, x: float, y: float, scale: float, colour: tuple[int, ...]) -> None:
    for shift, ink in ((1, (0, 0, 0)), (0, colour)):  # a shadow, to be legible on bone
        place = round(x) + shift, round(y) + shift
        cv2.putText(picture, text, place, cv2.FONT_HERSHEY_SIMPLEX, scale, ink, 1, cv2.LINE_AA)
