"""An answer, drawn on its film."""

import cv2
import numpy as np

from mavidh.imaging.preprocess import resize
from mavidh.inference.answer import Answer
from mavidh.inference.lungs import Lungs
from mavidh.inference.manifest import Manifest
from mavidh.tasks.scale import ZONES, Scale

_SIDE, _PANEL, _LISTED = 640, 440, 12
_WHITE, _GREY, _RAISES, _LOWERS = (255, 255, 255), (170, 170, 170), (20, 130, 240), (230, 160, 70)  # BGR


def draw_explanation(answer: Answer, lungs: Lungs, manifest: Manifest) -> np.ndarray:
    """The film with its regions' ratings, beside the ratings or what moves the score most. In BGR."""
    by_region = [scale for scale in manifest.scales if scale.has_regions_in(answer.ratings)]
    scale = max(by_region, key=lambda scale: (scale == manifest.task.scale, len(scale.regions)), default=None)
    height, width = lungs.film.proportions
    tint = answer.opacity.on_film() if answer.opacity else _tint_by_zone(_zone_shares(answer, scale), lungs)
    film = cv2.resize(_tinted_film(tint, lungs), (round(_SIDE * width / height), _SIDE))
    box = np.reshape(lungs.box, (2, 2)) * np.array(film.shape[1::-1]) / len(lungs.weights)
    if scale:
        for (region, zones), column in zip(scale.regions.items(), scale.region_columns, strict=True):
            half, third = np.mean([divmod(ZONES.index(zone), 3) for zone in zones], axis=0)
            x, y = box[0] + (box[1] - box[0]) * [0.25 + half / 2, (third + 0.5) / 3]
            initials = "".join(word[0] for word in region.split("_")).upper()
            _write(film, f"{initials} {answer.ratings[column]:.1f}", x - 28, y + 8, 0.7, _WHITE)
    return np.hstack([film, _panel(answer, manifest)])


def _zone_shares(answer: Answer, scale: Scale | None) -> np.ndarray:
    """(thirds, halves): each zone's rating from 0 to 1. The patient's right is the film's left."""
    if scale is None:
        return np.zeros((3, 2))
    ratings = np.array([answer.ratings[column] for column in scale.region_columns])
    covers = np.array([np.isin(ZONES, zones) for zones in scale.regions.values()])
    shares = (ratings - scale.low) / (scale.high - scale.low) @ covers / covers.sum(0).clip(1)
    return shares.reshape(2, 3).T


def _tint_by_zone(shares: np.ndarray, lungs: Lungs) -> np.ndarray:
    places = np.arange(len(lungs.weights)) + 0.5
    thirds = np.digitize(places, np.linspace(lungs.box.top, lungs.box.bottom, 4)[1:-1])
    halves = np.digitize(places, [(lungs.box.left + lungs.box.right) / 2])
    return shares[np.ix_(thirds, halves)] * lungs.weights


def _tinted_film(strength: np.ndarray, lungs: Lungs) -> np.ndarray:
    weights, tint = resize(lungs.weights, _SIDE), 0.35 * resize(strength, _SIDE)[..., None]
    film = (resize(lungs.film.pixels, _SIDE)[..., None] * (1 - tint) + tint * _RAISES).astype(np.uint8)
    outlines, _ = cv2.findContours((weights > 0.5).astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    return cv2.drawContours(film, outlines, -1, _LOWERS, 1, cv2.LINE_AA)


def _panel(answer: Answer, manifest: Manifest) -> np.ndarray:
    panel, scale = np.full((_SIDE, _PANEL, 3), 24, np.uint8), manifest.task.scale
    headline = f"{scale.name[:14]} {answer.ratings[scale.name]:.1f}" if scale else f"score {answer.score:.2f}"
    _write(panel, headline, 20, 50, 1.1, _WHITE)
    below = filter(None, [answer.decision, f"mask quality {answer.mask_quality:.2f}"])
    _write(panel, ", ".join(below), 20, 80, 0.5, _GREY)
    if scale:
        _list_ratings(panel, answer, manifest)
    else:
        _list_contributions(panel, answer)
    if shares := ", ".join(f"{side} {share:.0%}" for side, share in answer.involvement.items()):
        _write(panel, f"opaque: {shares}", 20, 102, 0.5, _GREY)
    _write(panel, answer.note[:56], 20, _SIDE - 45, 0.45, _RAISES)
    _write(panel, "For research. Not a diagnosis.", 20, _SIDE - 20, 0.45, _GREY)
    return panel


def _list_ratings(panel: np.ndarray, answer: Answer, manifest: Manifest) -> None:
    _write(panel, "rating, value, range", 20, 125, 0.5, _GREY)
    for row, scale in enumerate(manifest.scales[:_LISTED]):
        y, total = 160 + 34 * row, answer.ratings[scale.name]
        _write(panel, scale.name[:24], 20, y, 0.45, _WHITE)
        _write(panel, f"{total:.1f}", 215, y, 0.45, _WHITE)
        cv2.rectangle(
            panel, (260, y - 14), (260 + round(90 * scale.share(total)), y + 2), _RAISES, cv2.FILLED
        )
        cv2.rectangle(panel, (260, y - 14), (350, y + 2), _GREY)
        _write(panel, "{:g} to {:g}".format(*scale.total_range), 360, y, 0.45, _GREY)


def _list_contributions(panel: np.ndarray, answer: Answer) -> None:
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


def _write(picture: np.ndarray, text: str, x: float, y: float, scale: float, colour: tuple[int, ...]) -> None:
    for shift, ink in ((1, (0, 0, 0)), (0, colour)):  # a shadow, to be legible on bone
        place = round(x) + shift, round(y) + shift
        cv2.putText(picture, text, place, cv2.FONT_HERSHEY_SIMPLEX, scale, ink, 1, cv2.LINE_AA)
