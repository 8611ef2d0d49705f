"""DICOM pixels as a viewer shows them: rescale, window, then invert at most once."""

import io

import numpy as np
import pydicom
from pydicom import uid
from pydicom.pixels import apply_modality_lut, apply_voi_lut, pixel_array

from mavidh.errors import Refusal
from mavidh.imaging.limits import check_shape, check_single_frame


def decode_dicom(content: bytes) -> np.ndarray:
    dataset = pydicom.dcmread(io.BytesIO(content), force=True)
    if "PixelData" not in dataset:
        raise Refusal("the DICOM file has no pixel data")
    if dataset.get("Modality") in ("CT", "MR"):
        raise Refusal("the DICOM file is a CT or MR scan, not a radiograph")
    check_single_frame(int(dataset.get("NumberOfFrames") or 1))
    check_shape(dataset.Rows, dataset.Columns)
    if "TransferSyntaxUID" not in dataset.file_meta:
        implicit, _ = dataset.original_encoding
        dataset.file_meta.TransferSyntaxUID = (
            uid.ImplicitVRLittleEndian if implicit else uid.ExplicitVRLittleEndian
        )
    pixels = pixel_array(dataset)
    if pixels.ndim == 3:
        return pixels
    pixels = apply_voi_lut(apply_modality_lut(pixels, dataset), dataset).astype(np.float32)
    return -pixels if dataset.PhotometricInterpretation == "MONOCHROME1" else pixels
