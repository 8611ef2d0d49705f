"""Pictures far larger than a film, and the memory that reading takes."""

import struct
import threading
import zlib
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import cv2
import image_forms as forms
import numpy as np
import pytest
from harness import wait_until
from PIL import JpegImagePlugin

from mavidh.data.phantoms import draw_phantom
from mavidh.errors import Refusal
from mavidh.imaging import limits, memory
from mavidh.imaging.reader import read_film

# Sides that differ and do not divide by four, so that rounding and swapped axes show.
PICTURE = cv2.resize(draw_phantom(1, severity=0.4, size=160).pixels, (549, 614))


@pytest.fixture(params=[2, 4])
def step(request, monkeypatch):
    """Lowers the limit, so that `PICTURE` is reduced by that much."""
    monkeypatch.setattr(limits, "WHOLE_PIXELS", int(PICTURE.size / (0.75 * request.param)))
    assert limits.reduction(*PICTURE.shape) == request.param
    return request.param


@pytest.fixture(scope="module")
def whole():
    return read_film(PICTURE, size=64)


@pytest.fixture(scope="module")
def files():
    return {name: encode(PICTURE) for name, encode in forms.FORMS.items()}


def test_every_form_is_reduced_to_nearly_the_same_film(whole, files, step):
    for name, source in (files | {"array": PICTURE}).items():
        film = read_film(source, size=64)
        assert (film.shape, film.region) == (whole.shape, whole.region), name
        assert 0 < np.abs(film.pixels - whole.pixels.astype(int)).mean() < 2.5, name


def test_a_reduced_picture_gives_its_region_at_full_size(step):
    framed = np.zeros_like(PICTURE)
    framed[100:500, 40:440] = cv2.resize(PICTURE, (400, 400)).clip(1)
    shutters = [
        {
            "ShutterShape": "POLYGONAL",
            "VerticesOfThePolygonalShutter": [101, 41, 101, 440, 500, 440, 500, 41],
        },
        {
            "ShutterShape": "RECTANGULAR",
            "ShutterUpperHorizontalEdge": 101,
            "ShutterLowerHorizontalEdge": 500,
            "ShutterLeftVerticalEdge": 41,
            "ShutterRightVerticalEdge": 440,
        },
    ]
    surrounded = np.where(framed, framed, PICTURE)
    for content in (forms.raster(framed), *(forms.dicom(surrounded, **tags) for tags in shutters)):
        assert read_film(content).region == pytest.approx((100, 500, 40, 440), abs=step)


def test_a_jpeg_is_reduced_by_its_decoder(step, monkeypatch):
    sizes, load = [], JpegImagePlugin.JpegImageFile.load
    monkeypatch.setattr(
        JpegImagePlugin.JpegImageFile, "load", lambda file: sizes.append(file.width) or load(file)
    )
    read_film(forms.raster(PICTURE, "JPEG"))
    assert max(sizes) == pytest.approx(PICTURE.shape[1] / step, abs=1)


def test_the_largest_detectors_films_are_read_whole():
    assert limits.reduction(4892, 4892) == 1


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
def test_what_would_take_too_much_to_decode_is_refused_by_its_header():
    png = forms.FORMS["12in16bit_rgb.png"](PICTURE)
    header = b"IHDR" + struct.pack(">II", 10_000, 10_000) + png[24:29]
    png = png[:12] + header + struct.pack(">I", zlib.crc32(header)) + png[33:]
    dicom = forms.encapsulated(
        forms.twelve_bit(PICTURE), bytes(64), forms.uid.JPEG2000, Rows=10_000, Columns=10_000
    )
    for content in (png, dicom):
        with pytest.raises(Refusal, match="700 MB to decode"):
            read_film(content)


def test_every_form_claims_memory_once_and_returns_it(files, monkeypatch):
    events = []

    @contextmanager
    def take(amount):
        events.append(amount > PICTURE.size)
        yield
        events.append("returned")

    monkeypatch.setattr(memory.DECODING, "take", take)
    for content in files.values():
        read_film(content, size=64)
    assert events == [True, "returned"] * len(files)


def test_an_allowance_is_shared_in_turn():
    allowance, entered, leave = memory.Allowance(10), [], threading.Event()

    def use(amount):
        with allowance.take(amount):
            entered.append(amount)
            leave.wait(300)

    with ThreadPoolExecutor(4) as threads:
        try:
            threads.submit(use, 4), threads.submit(use, 5)
            wait_until(lambda: len(entered) == 2)
            threads.submit(use, 99)
            wait_until(allowance._turn.locked)
            threads.submit(use, 1)  # there is room for it, but it asked later
        finally:
            leave.set()
    assert entered[2:] == [99, 1]
