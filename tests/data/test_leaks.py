import cv2
import numpy as np
import pandas as pd
import pytest

from mavidh.data.checks import edge_index
from mavidh.data.checks.fingerprints import FILM_SIZE, match_pictures, take_fingerprint
from mavidh.data.checks.leaks import LeakError, find_duplicates, find_overlap, merge_patients, without_overlap
from mavidh.data.cohort import Cohort
from mavidh.data.phantoms import draw_phantom
from mavidh.imaging.reader import read_film

COPIES = {
    "renamed.png": lambda pixels: pixels,
    "lossy.jpg": lambda pixels: cv2.imdecode(
        cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, 75])[1], 0
    ),
    "smaller.png": lambda pixels: cv2.resize(pixels, None, fx=0.6, fy=0.6, interpolation=cv2.INTER_AREA),
    "deeper.png": lambda pixels: pixels.astype(np.uint16) * 16,
    "gamma.png": lambda pixels: (255 * (pixels / 255) ** 1.8).astype(np.uint8),
    "clahe.png": lambda pixels: cv2.createCLAHE(3, (8, 8)).apply(pixels),
    "square.png": lambda pixels: pixels[:, 32:-32],
    "off-centre.png": lambda pixels: pixels[6:-8, 12 : 12 + 242],
    "mirrored.png": np.fliplr,
    "turned.png": np.rot90,
    "inverted.png": np.invert,
    "inverted-and-trimmed.png": lambda pixels: ~pixels[6:-8, 12 : 12 + 242],
    "square-and-transposed.png": lambda pixels: pixels[:, 32:-32].T,
    "captioned.png": lambda pixels: cv2.putText(pixels.copy(), "day 1", (110, 230), 0, 1, 255, 2),
}


def film(seed, visit=0):
    return cv2.resize(draw_phantom(seed, severity=0.4, size=320, visit=visit).pixels, (320, 256))


@pytest.fixture
def table(tmp_path):
    def write(*rows):
        for name, _, pixels in rows:
            cv2.imwrite(str(tmp_path / name), pixels)
        return pd.DataFrame(
            [{"file": str(tmp_path / name), "name": name, "patient": patient} for name, patient, _ in rows]
        )

    return write


@pytest.mark.parametrize("name", COPIES)
def test_a_copy_is_found_from_either_side(table, name):
    original = film(1)
    originals = table(("other.png", "a", film(2)), ("original.png", "b", original))
    copies = table((name, "c", COPIES[name](original)))
    found = find_overlap(copies, originals)
    assert found[["evidence", "match"]].to_numpy().tolist() == [["same picture", "original.png"]]
    assert find_overlap(originals, copies).index.tolist() == [1]


def test_the_index_spares_most_comparisons_and_loses_no_copy(monkeypatch):
    def fingerprint(pixels):
        return take_fingerprint(read_film(pixels, size=FILM_SIZE))

    monkeypatch.setattr(edge_index, "_FEWEST_FILMS", 100)
    films = [film(seed) for seed in range(100)]
    originals = [*map(fingerprint, films)]
    copies = [fingerprint(change(pixels)) for change, pixels in zip(COPIES.values(), films, strict=False)]
    pairs = {pair[:2] for pair in match_pictures(originals + copies)}
    assert pairs == {(len(films) + row, row) for row in range(len(COPIES))}

    edges = np.stack([each.edges for each in originals])
    assert np.mean([*map(len, edge_index.EdgeIndex(edges).near(list(edges)))]) < len(films) / 10


def test_one_patients_different_films_are_not_copies(table):
    films = table(*((f"{seed}-{visit}.png", "p", film(seed, visit)) for seed in (1, 2) for visit in range(8)))
    assert find_duplicates(films) == []


def test_built_in_data_loses_every_film_of_an_overlapping_patient(table):
    validation = Cohort("theirs", table(("v1.png", "1", film(1)), ("v2.png", "2", film(2))), builtin=True)
    films = table(
        ("copy.jpg", "7", film(1)),
        ("later.png", "7", film(1, visit=3)),
        ("v2.jpg", "8", film(3)),
        ("unrelated.png", "1", film(4)),
    )
    kept, dropped = without_overlap(films, validation, builtin=True)
    assert kept["name"].tolist() == ["unrelated.png"]
    assert dropped["evidence"].tolist() == ["same picture", "same patient as a match", "same file stem"]


def test_a_users_overlap_stops_the_run(table):
    validation = Cohort("held", table(("v.png", "1", film(1))))
    films = table(("copy.jpg", "7", film(1)), ("other.png", "1", film(2)), ("v.jpg", "8", film(3)))
    with pytest.raises(LeakError) as raised:
        without_overlap(films, validation, builtin=False)
    assert [str(problem) for problem in raised.value.problems] == [
        "training (copy.jpg): the same picture as v.png in the validation cohort (held)",
        "training (other.png): patient 1 is also in the validation cohort (held)",
    ]
    kept, dropped = without_overlap(films[2:], validation, builtin=False)
    assert (len(kept), len(dropped)) == (1, 0)


def test_patients_who_share_a_picture_become_one(table):
    seeds = [("c", 1), ("b", 1), ("b", 2), ("a", 2), ("d", 3)]
    films = table(*((f"{row}.png", patient, film(seed)) for row, (patient, seed) in enumerate(seeds)))
    assert merge_patients(films)["patient"].tolist() == ["a", "a", "a", "a", "d"]
