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
