import io
import logging
import struct
import traceback
from pathlib import Path

import image_forms as forms
import numpy as np
import pydicom
import pytest
from pydicom import uid
from pydicom.encaps import get_frame
from pydicom.pixels import apply_voi_lut

from mavidh.data.phantoms import draw_phantom
from mavidh.errors import Refusal
from mavidh.imaging.dicom.frames import decode_frame
from mavidh.imaging.reader import read_film

PICTURE = draw_phantom(2, severity=0.3, size=128).pixels
STORED = forms.twelve_bit(PICTURE)


def difference(source, reference):
    return np.abs(read_film(source, size=128).pixels.astype(int) - read_film(reference, size=128).pixels)


def lossless_frame():
    dataset = pydicom.dcmread(io.BytesIO(forms.FORMS["jpeg_lossless.dcm"](PICTURE)))
    return get_frame(dataset.PixelData, 0, number_of_frames=1)


@pytest.mark.parametrize("function", ["LINEAR", "LINEAR_EXACT", "SIGMOID"])
def test_windows_agree_with_pydicom(function):
    dataset = forms.dicom_dataset(STORED, WindowCenter=1800, WindowWidth=1900, VOILUTFunction=function)
    assert difference(forms.dicom_bytes(dataset), apply_voi_lut(STORED, dataset)).max() <= 1


def test_the_window_comes_before_the_inversion():
    content = forms.dicom(4095 - STORED, "MONOCHROME1", WindowCenter=2600, WindowWidth=2001)
    assert difference(content, STORED.clip(495.5, 2495.5)).max() <= 1


def test_a_window_without_width_is_ignored():
    assert difference(forms.dicom(STORED, WindowCenter=0, WindowWidth=0), STORED).max() == 0


def test_padding_is_black_and_takes_no_grey_levels():
    stored = PICTURE.astype(np.int16)
    stored[:, :20] = -2000
    dataset = forms.dicom_dataset(stored)
    dataset.add_new("PixelPaddingValue", "SS", -2000)
    assert difference(forms.dicom_bytes(dataset), stored.clip(PICTURE[:, 20:].min())).max() == 0


def test_twelve_bit_lossy_jpeg_is_decoded():
    # No installed library writes this form, but pydicom ships a bone scan in it, and the same in JPEG 2000.
    def decode(name):
        return decode_frame(pydicom.dcmread(Path(pydicom.__file__).parent / "data/test_files" / name)).ravel()

    assert np.corrcoef(decode("JPGExtended.dcm"), decode("JPEG2000.dcm"))[0, 1] > 0.9


def test_a_frame_that_ends_early_is_refused():
    frame = lossless_frame()
    with pytest.raises(Refusal, match="cut short"):
        read_film(forms.encapsulated(STORED, frame[: len(frame) // 2] + b"\xff\xd9", uid.JPEGLosslessSV1))


def test_a_frame_that_aborts_gdcm_is_refused():
    frame = bytearray(lossless_frame())
    frame[15] = 7  # the marker after the frame's header
    with pytest.raises(Refusal, match="damaged"):
        read_film(forms.encapsulated(STORED, bytes(frame), uid.JPEGLosslessSV1))


def test_a_frame_larger_than_its_tags_is_not_decoded():
    frames = {uid.JPEGLosslessSV1: lossless_frame(), uid.JPEG2000: forms.raster(PICTURE, "JPEG2000")}
    for syntax, frame in frames.items():
        with pytest.raises(Refusal, match="differ in size"):
            read_film(forms.encapsulated(STORED[:64, :64], frame, syntax))


@pytest.mark.parametrize(
    "element", [b"\x02\0\x10\0UI", b"\x08\0\x05\0CS", b"\x08\0\x16\0UI", b"\x08\0\x60\0CS"]
)
def test_a_value_that_runs_into_the_name_is_never_shown(element, caplog, recwarn, capfd):
    content = bytearray(forms.dicom(PICTURE))
    start = content.index(element) + len(element) + 2
    end = content.index(forms.PATIENT_ID.encode()) + len(forms.PATIENT_ID)
    struct.pack_into("<H", content, start - 2, end - start)
    with caplog.at_level(logging.INFO), pytest.raises(Refusal) as refusal:
        read_film(bytes(content))
    shown = [*traceback.format_exception(refusal.value), caplog.text, *capfd.readouterr()]
    assert "Ingrid" not in "".join(shown + [str(warning.message) for warning in recwarn])


@pytest.mark.parametrize(
    ("stored", "tags"),
    [
        (STORED * 4, {"WindowCenter": 2047.5, "WindowWidth": 4096}),
        (STORED + 12500, {"WindowCenter": 3200, "WindowWidth": 2400}),
        (STORED, {"WindowCenter": 128, "WindowWidth": 256}),
        (STORED, {"WindowCenter": 3000, "WindowWidth": 2400}),  # it would turn the lungs black
        (STORED, {"WindowCenter": 40, "WindowWidth": 400, "VOILUTFunction": "SIGMOID"}),
        (STORED, {"VOILUTSequence": forms.lookup_table(np.arange(256))}),
    ],
)
def test_a_window_that_does_not_fit_the_pixels_is_ignored(stored, tags):
    assert difference(forms.dicom(stored, BitsStored=16, **tags), STORED).max() <= 1


def test_the_first_window_that_fits_is_used():
    content = forms.dicom(STORED, WindowCenter=[100, 1800], WindowWidth=[200, 1901])
    assert difference(content, STORED.clip(849.5, 2749.5)).max() <= 1


def test_decimal_commas_are_read_and_other_text_is_named():
    tags = {
        "RescaleSlope": "-1.50",
        "RescaleIntercept": "6000.5",
        "WindowCenter": "3300.5",
        "WindowWidth": "2900",
    }
    content = with_commas = forms.dicom(STORED, **tags)
    for value in tags.values():
        with_commas = with_commas.replace(value.encode(), value.replace(".", ",").encode())
    assert with_commas != content and difference(with_commas, content).max() == 0
    with pytest.raises(Refusal, match="RescaleSlope is not a number"):
        read_film(content.replace(b"-1.50", b"steep"))


@pytest.mark.parametrize(
    ("directions", "lay"),
    {
        "LF": lambda p: p,
        "RF": lambda p: p[:, ::-1],
        "LH": lambda p: p[::-1],
        "RH": lambda p: p[::-1, ::-1],
        "FL": lambda p: p.T,
        "HL": lambda p: p[::-1].T,
        "FR": lambda p: p[:, ::-1].T,
        "HR": lambda p: p[::-1, ::-1].T,
    }.items(),
)
def test_patient_orientation_is_followed(directions, lay):
    upright = STORED[:, 8:-8]
    film = read_film(forms.dicom(lay(upright).copy(), PatientOrientation=list(directions)), size=128)
    assert np.abs(film.pixels.astype(int) - read_film(upright, size=128).pixels).max() <= 1
    assert film.proportions == upright.shape
    marks = np.arange(upright.size, dtype=np.float32).reshape(upright.shape)
    assert (
        np.corrcoef(film.to_picture(film.from_picture(lay(marks))).ravel(), lay(marks).ravel())[0, 1] > 0.999
    )


def test_a_side_view_by_its_orientation_is_refused():
    with pytest.raises(Refusal, match="side view"):
        read_film(forms.dicom(STORED, PatientOrientation=["A", "F"]))


def in_noise(low):
    stored = np.random.default_rng(0).integers(low, low + 100, (168, 188)).astype(np.uint16)
    stored[10:138, 30:158] = STORED + 200
    return stored


@pytest.mark.parametrize("low", [0, 30000])
@pytest.mark.parametrize("photometric", ["MONOCHROME1", "MONOCHROME2"])
def test_a_range_of_padding_is_left_out(low, photometric):
    dataset = forms.dicom_dataset(in_noise(low), photometric, BitsStored=16)
    dataset.add_new("PixelPaddingValue", "US", low + 99)
    dataset.add_new("PixelPaddingRangeLimit", "US", low)
    assert difference(forms.dicom_bytes(dataset), forms.dicom(STORED, photometric)).max() <= 1


@pytest.mark.parametrize(
    "tags",
    [
        {
            "ShutterShape": "RECTANGULAR",
            **{"ShutterLeftVerticalEdge": 31, "ShutterRightVerticalEdge": 158},
            **{"ShutterUpperHorizontalEdge": 11, "ShutterLowerHorizontalEdge": 138},
        },
        {"ShutterShape": "POLYGONAL", "VerticesOfThePolygonalShutter": [11, 31, 11, 158, 138, 158, 138, 31]},
    ],
)
def test_what_a_shutter_hides_is_left_out(tags):
    assert difference(forms.dicom(in_noise(30000), BitsStored=16, **tags), STORED).max() <= 1


def test_a_round_shutter_leaves_black_corners():
    tags = {"ShutterShape": "CIRCULAR", "CenterOfCircularShutter": [74, 94], "RadiusOfCircularShutter": 62}
    film = read_film(forms.dicom(in_noise(30000), BitsStored=16, **tags))
    assert np.abs(np.subtract(film.region, (11, 136, 31, 156))).max() <= 4
    assert film.pixels[:20, :20].max() == 0 and film.pixels.std() > 50
