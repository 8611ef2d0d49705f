"""The search for repeated pictures, among phantoms and among ten times as many."""

from collections.abc import Callable
from functools import partial

from benchmarks.commands import GROWTH
from benchmarks.measure import race, show
from mavidh.data.checks.fingerprints import FILM_SIZE, Fingerprint, match_pictures, take_fingerprint
from mavidh.data.phantoms import draw_phantom
from mavidh.imaging.reader import read_film
from mavidh.inference.threads import map_ahead

FILMS = 1500


def scaling() -> None:
    counts = {"small": FILMS, "large": GROWTH * FILMS}
    times = race({size: partial(search, count) for size, count in counts.items()}, rounds=1, items=1)
    show(f"the duplicate search in {FILMS} films, against {GROWTH} times as many", *times.values())


def search(count: int) -> Callable:
    return partial(match_pictures, list(map_ahead(_fingerprint, range(count))))


def _fingerprint(seed: int) -> Fingerprint:
    phantom = draw_phantom(seed, severity=seed % 10 / 10, size=FILM_SIZE)
    return take_fingerprint(read_film(phantom.pixels, size=FILM_SIZE))
