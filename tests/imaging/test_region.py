"""A film gives the same pixels whatever surrounds it."""

import cv2
import image_forms as forms
import numpy as np
import pytest

from mavidh.data.phantoms import draw_phantom
from mavidh.errors import Refusal
from mavidh.imaging.reader import read_film
from mavidh.imaging.region import Region, find_radiograph

FILM = cv2.resize(draw_phantom(3, severity=0.5, size=400).pixels, (400, 368))
WHOLE = Region(0, 368, 0, 400)


def placed(top, left):
    return Region(top, top + 368, left, left + 400)


def screenshot():
    """A toolbar, a status bar, thumbnails and the patient's details, with the film at row 78, column 330."""
    screen = np.zeros((480, 920, 3), np.uint8)
    screen[:70], screen[:, :150], screen[-24:] = (40, 60, 110), 45, 200
    for left in range(10, 880, 46):
        cv2.circle(screen, (left + 15, 43), 9, (230, 200, 40), 2, cv2.LINE_AA)
    for top in (80, 210, 340):
        screen[top : top + 110, 18:128] = cv2.resize(FILM, (110, 110))[..., None]
    placed(78, 330).of(screen)[:] = FILM[..., None]
    for line, text in enumerate(["INVENTED^INGRID", "ID 4711-0815", "CHEST AP PORTABLE"]):
        for left in (158, 745):
            cv2.putText(screen, text, (left, 92 + 16 * line), 0, 0.45, (255, 255, 0), 1, cv2.LINE_AA)
    return screen


@pytest.mark.parametrize("level", [0, 90, 255])
@pytest.mark.parametrize("margins", [((0, 0), (156, 156)), ((16, 16), (16, 16)), ((1, 0), (0, 300))])
def test_a_plain_border_changes_nothing(level, margins):
    with_air = np.where(FILM < 30, 0, FILM)  # as most films have: flat and black beside the body
    for picture in (FILM, with_air):
        bordered = np.pad(picture, margins, constant_values=level)
        film = read_film(np.pad(bordered, 5, constant_values=200))
        assert np.array_equal(film.pixels, read_film(picture).pixels)
        assert film.shape == (bordered.shape[0] + 10, bordered.shape[1] + 10)


def test_a_film_is_found_in_a_viewers_screenshot():
    assert find_radiograph(screenshot()) == placed(78, 330)
    assert np.array_equal(read_film(screenshot()).pixels, read_film(FILM).pixels)


def test_a_jpegs_ripples_are_not_taken_for_film():
    for picture, truth in (
        (screenshot(), placed(78, 330)),
        (np.pad(FILM, 37, constant_values=255), placed(37, 37)),
    ):
        found = read_film(forms.raster(picture, "JPEG", quality=85)).region
        assert np.abs(np.subtract(found, truth)).max() <= 8


def test_a_frame_with_grain_is_found_by_its_edge():
    picture = np.random.default_rng(0).normal(245, 2, (440, 480)).astype(np.uint8)
    placed(30, 50).of(picture)[:] = FILM
    assert find_radiograph(picture) == placed(30, 50)


def test_nothing_of_a_film_is_lost_to_a_white_spine_or_few_grey_levels():
    split = FILM.copy()
    split[:, 170:215] = 255
    assert find_radiograph(FILM) == find_radiograph(split) == WHOLE
    lungs = cv2.resize(draw_phantom(3, size=400).mask.astype(np.uint8), (400, 368))
    assert find_radiograph(FILM // 16).of(lungs).sum() == lungs.sum()


def test_two_films_are_not_taken_for_one():
    assert find_radiograph(np.hstack([FILM, np.zeros((368, 40), np.uint8), FILM])).shape == (368, 840)


def test_a_thumbnail_in_a_large_border_is_too_small():
    with pytest.raises(Refusal, match="within its border is 50 x 50"):
        read_film(np.pad(cv2.resize(FILM, (50, 50)), 100))
