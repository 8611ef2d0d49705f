import gzip
import os
import struct
import subprocess
import sys
import zlib
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

import cv2
import image_forms as forms
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from PIL import Image, ImageOps

from mavidh.data.phantoms import draw_phantom
from mavidh.errors import Refusal
from mavidh.imaging import limits
from mavidh.imaging.reader import read_film

# Not square, so that swapped axes show.
PICTURE = draw_phantom(1, severity=0.4, size=160).pixels[:, 8:-8].copy()
SIZE = 128
seeded = settings(derandomize=True, database=None, deadline=None, max_examples=60)


def read(source, size=SIZE):
    return read_film(source, size=size).pixels.astype(int)


def difference(source, reference=PICTURE, size=SIZE):
    return np.abs(read(source, size) - read(reference, size))


@cache
def encoded(name):
    return forms.FORMS[name](PICTURE)


def test_a_film_is_a_stretched_square_that_knows_its_own_shape():
    film = read_film(PICTURE // 2 + 40)
    assert (film.pixels.shape, film.pixels.dtype, film.shape) == ((512, 512), np.uint8, (160, 144))
    assert (film.pixels.min(), film.pixels.max()) == (0, 255)
    assert np.corrcoef(film.pixels.ravel(), cv2.resize(PICTURE, (512, 512)).ravel())[0, 1] > 0.999


@pytest.mark.parametrize("name", forms.FORMS)
def test_every_form_gives_the_same_film(name):
    film = read_film(encoded(name), size=SIZE)
    error = np.abs(film.pixels - read(PICTURE))
    assert film.shape == PICTURE.shape
    if name in forms.LOSSY_FORMS:
        assert error.mean() < 1.5
    else:
        assert error.max() <= 1 and error.mean() < 0.01


def test_files_are_read_by_content_in_many_threads(tmp_path):
    paths = forms.write_forms(tmp_path, PICTURE)
    with ThreadPoolExecutor(8) as pool:
        films = list(pool.map(read, map(str, paths)))
    for path, film in zip(paths, films, strict=True):
        assert np.array_equal(film, read(path.read_bytes())), path.name


def test_refusals_name_their_cause(tmp_path):
    for path in forms.write_refused(tmp_path, PICTURE):
        with pytest.raises(Refusal, match=forms.REFUSED[path.name].cause):
            read_film(path)


@pytest.mark.parametrize("kind", ["PNG", "TIFF", "WEBP"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_orientation_is_followed(kind, orientation):
    tagged = Image.fromarray(PICTURE)
    tagged.info["exif"] = forms.exif(orientation).tobytes()
    upright = np.asarray(ImageOps.exif_transpose(tagged))
    content = forms.raster(PICTURE, kind, exif=forms.exif(orientation), lossless=True)
    assert read_film(content).shape == upright.shape
    assert difference(content, upright).max() == 0


def test_a_preview_page_is_not_a_second_film():
    preview = Image.fromarray(PICTURE[::4, ::4])
    preview.encoderinfo = {"tiffinfo": {254: 1}}
    assert difference(forms.raster(PICTURE, "TIFF", save_all=True, append_images=[preview])).max() == 0


def test_transparent_parts_are_black():
    alpha = np.full_like(PICTURE, 255)
    alpha[:20] = 0
    hidden = np.where(alpha, PICTURE, 255).astype(np.uint8)
    assert difference(forms.raster(np.dstack([hidden, alpha])), np.where(alpha, PICTURE, 0)).max() <= 1


@pytest.mark.parametrize("shape", [(1200, 1000), (1203, 1001)])
def test_a_large_jpeg_gives_exactly_what_its_pixels_do(shape):
    content = forms.raster(
        cv2.resize(PICTURE, shape[::-1], interpolation=cv2.INTER_CUBIC), "JPEG", quality=90
    )
    full = cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_GRAYSCALE)
    assert read_film(content, size=SIZE).shape == shape
    assert not difference(content, full).any()


@pytest.mark.parametrize("value", [65535, -30000, 1e30, np.nan, np.inf, -np.inf])
def test_one_wild_pixel_changes_only_its_own_place(value):
    spoilt = forms.twelve_bit(PICTURE).astype(np.float64)
    spoilt[70, 40] = value
    assert np.count_nonzero(difference(spoilt) > 1) <= 4


def test_a_burnt_in_marker_leaves_the_rest_alone():
    dim = cv2.resize(PICTURE, (512, 512)) // 2
    marked = cv2.putText(dim.copy(), "L PORTABLE", (220, 50), cv2.FONT_HERSHEY_SIMPLEX, 1.4, 255, 5)
    assert difference(marked, dim)[20:].max() <= 2


def test_tinted_and_annotated_films_are_read():
    tinted = (forms.rgb(PICTURE) * [0.75, 0.9, 1]).astype(np.uint8)
    annotated = cv2.arrowedLine(forms.rgb(PICTURE), (5, 5), (60, 70), (255, 0, 0), 4)
    assert difference(tinted).mean() < 1
    assert np.median(difference(annotated)) <= 1


def test_false_colour_is_refused():
    with pytest.raises(Refusal, match="colour"):
        read_film(cv2.applyColorMap(PICTURE, cv2.COLORMAP_JET))


@pytest.mark.parametrize(
    "array",
    [
        PICTURE[None],
        PICTURE[..., None],
        np.stack([PICTURE] * 3)[None],
        np.asfortranarray(PICTURE),
        PICTURE.astype(">u2"),
        PICTURE.astype(np.float16),
        forms.rgb(PICTURE).astype(np.int64),
    ],
)
def test_arrays_are_taken_in_the_usual_layouts(array):
    assert difference(array).max() <= 1


@pytest.mark.parametrize(
    ("array", "cause"),
    [
        (PICTURE.astype(complex), "real numbers"),
        (PICTURE.ravel(), "shape"),
        (np.stack([PICTURE] * 8), "shape"),
        (np.full((99, 99), np.nan), "NaN"),
        (np.broadcast_to(np.uint8(0), (10_001, 10_001)), "100 megapixels"),
    ],
)
def test_odd_arrays_are_refused(array, cause):
    with pytest.raises(Refusal, match=cause):
        read_film(array)


def test_paths_that_are_not_files_are_refused(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    causes = {"gone.png": "does not exist", "a\0b": "does not exist", "": "folder", "pipe": "not a file"}
    for name, cause in (causes | {"x" * 999: "cannot be read"}).items():
        with pytest.raises(Refusal, match=cause):
            read_film(tmp_path / name)


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("side", [10_001, 60_000])
def test_the_pixel_limit_is_checked_on_the_header(side):
    png = forms.raster(PICTURE)
    header = b"IHDR" + struct.pack(">II", side, side) + png[24:29]
    png = png[:12] + header + struct.pack(">I", zlib.crc32(header)) + png[33:]
    nifti = bytearray(forms.nifti(PICTURE))
    struct.pack_into("<hh", nifti, 42, 20_000, 20_000)
    for content in (png, bytes(nifti), forms.dicom(PICTURE, Rows=side, Columns=side)):
        with pytest.raises(Refusal, match="100 megapixels"):
            read_film(content)


def test_the_file_limit_is_checked_before_reading(tmp_path):
    with (tmp_path / "huge.png").open("wb") as sparse:
        sparse.truncate(limits.MAX_FILE_BYTES + 1)
    with pytest.raises(Refusal, match="200 MB"):
        read_film(tmp_path / "huge.png")


def test_the_file_limit_holds_for_unpacked_content(monkeypatch):
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 40_000)
    for content in (gzip.compress(encoded("2d.nii")), encoded("deflated.dcm")):
        assert len(content) < limits.MAX_FILE_BYTES
        with pytest.raises(Refusal, match="limit"):
            read_film(content)


def test_a_png_needs_neither_pydicom_nor_nibabel():
    program = (
        "import sys; from mavidh.imaging.reader import read_film; read_film(sys.stdin.buffer.read());"
        "sys.exit(bool({'pydicom', 'nibabel', 'gdcm'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", program], input=forms.raster(PICTURE)).returncode == 0


@seeded
@given(exponent=st.integers(-200, 200), offset=st.floats(-2000, 2000))
def test_gain_and_offset_do_not_matter(exponent, offset):
    assert difference((PICTURE + offset) * 10.0**exponent).max() <= 1


@seeded
@given(seed=st.integers(0, 2**32), severity=st.floats(0, 1), projection=st.sampled_from(["AP", "PA"]))
def test_no_phantom_is_refused(seed, severity, projection):
    phantom = draw_phantom(seed, severity=severity, size=96, projection=projection)
    assert read_film(phantom.pixels, size=64).shape == (96, 96)


def assert_film_or_refusal(source):
    try:
        pixels = read_film(source, size=SIZE).pixels
    except Refusal as refusal:
        assert "Invented" not in str(refusal)
    else:
        assert (pixels.shape, pixels.dtype) == ((SIZE, SIZE), np.uint8)


@pytest.mark.filterwarnings("ignore")
@settings(seeded, max_examples=250)
@given(
    name=st.sampled_from(sorted(forms.FORMS)),
    edits=st.dictionaries(st.integers(0, 700), st.integers(0, 255), max_size=4),
    length=st.none() | st.integers(0, 20_000),
)
def test_damaged_files_give_a_film_or_a_refusal(name, edits, length):
    content = bytearray(encoded(name))
    for position, value in edits.items():
        content[position] = value
    assert_film_or_refusal(bytes(content[:length]))


@pytest.mark.filterwarnings("error")
@settings(seeded, max_examples=120)
@given(
    arrays.arrays(
        arrays.floating_dtypes() | arrays.integer_dtypes() | arrays.scalar_dtypes(),
        st.sampled_from([(), (0, 0), (5,), (64, 70), (64, 70, 2), (64, 70, 3), (4, 64, 70), (64, 64, 0)]),
    )
)
def test_any_array_gives_a_film_or_a_refusal(array):
    assert_film_or_refusal(array)


@pytest.mark.real_data
def test_the_awkward_files():
    if "MAVIDH_DATA_DIR" not in os.environ:
        pytest.skip("MAVIDH_DATA_DIR is not set")
    awkward = Path(os.environ["MAVIDH_DATA_DIR"]).resolve().parent / "awkward"
    if not awkward.is_dir():
        pytest.skip("there is no awkward folder beside MAVIDH_DATA_DIR")
    for path in (awkward / "same").iterdir():
        lossy = path.name in forms.LOSSY_FORMS
        assert difference(path, awkward / "reference.png", 512).mean() < (1.5 if lossy else 0.05), path.name
    for path in (awkward / "refuse").iterdir():
        with pytest.raises(Refusal, match=forms.REFUSED[path.name].cause):
            read_film(path)
    for name in ("chest_mono1_10bit.dcm", "thnov10p5641g006-c.png", "ARDSSevere.png"):
        assert read(awkward / "real" / name).std() > 30


def test_dark_lung_between_ribs_is_not_erased_as_lettering():
    film = np.full((512, 512), 150, np.float32) + np.linspace(0, 60, 512, dtype=np.float32)[:, None]
    lungs = np.zeros(film.shape, bool)
    for top in range(100, 400, 50):
        lungs[top : top + 26, 80:220] = lungs[top : top + 26, 290:430] = True
    film[lungs] = np.random.default_rng(0).uniform(40, 80, lungs.sum())
    film = cv2.GaussianBlur(film, (0, 0), 1) + np.random.default_rng(1).normal(0, 1, film.shape)
    assert np.mean(read(film, 512)[lungs] == 0) < 0.03
    assert np.abs(read_film(255 - film, negative=True).pixels - read(film, 512)).max() <= 1


@pytest.mark.parametrize("tint", [(1, 0.85, 0.3), (0.75, 0.55, 1), (0.1, 0.6, 1)])
def test_a_strongly_tinted_and_unevenly_lit_film_is_read(tint):
    strength = np.linspace(0.8, 1.1, PICTURE.shape[1])[:, None]
    tinted = forms.rgb(PICTURE) * (1 - (1 - np.array(tint)) * strength).clip(0)
    assert np.corrcoef(read(tinted.astype(np.uint8)).ravel(), read(PICTURE).ravel())[0, 1] > 0.97
