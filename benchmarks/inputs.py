"""The Python API on each kind of input, from a thumbnail to a detector's full size."""

import io
from collections.abc import Callable
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from pydicom import Dataset, dcmwrite, uid

import mavidh
from benchmarks.measure import race, show
from benchmarks.scoring import scored

SIDES = (640, 3000)


def input_kinds(model: str, file: Path, rounds: int) -> None:
    film = cv2.imread(str(file), cv2.IMREAD_GRAYSCALE)
    for side in SIDES:
        pixels = cv2.resize(film, (side, side), interpolation=cv2.INTER_CUBIC)
        deep = pixels.astype(np.uint16) * 16
        sources = {
            "array": pixels,
            "JPEG": cv2.imencode(".jpg", pixels)[1].tobytes(),
            "16-bit PNG": cv2.imencode(".png", deep)[1].tobytes(),
            "DICOM": dicom_file(deep),
        }
        contenders = {kind: partial(_score, model, source) for kind, source in sources.items()}
        for kind, timing in race(contenders, rounds=rounds, items=1).items():
            show(f"one {kind} of {side} px", timing)


def _score(model: str, source: bytes | np.ndarray) -> Callable:
    pipeline = mavidh.load(model)
    return lambda: scored(pipeline.score(source))


def dicom_file(pixels: np.ndarray) -> bytes:
    dataset, file = Dataset(), io.BytesIO()
    dataset.SOPClassUID, dataset.Modality = uid.ComputedRadiographyImageStorage, "CR"
    dataset.set_pixel_data(pixels, "MONOCHROME2", 12)
    dcmwrite(file, dataset, enforce_file_format=True)
    return file.getvalue()
