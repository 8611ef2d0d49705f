"""From stored values to what a viewer shows: rescale, window, then invert at most once.

pydicom's own steps turn the picture over under a negative slope, wrap around in long 8-bit tables,
and work on several float64 copies.
"""

import numpy as np
from pydicom import Dataset
from pydicom.multival import MultiValue
from pydicom.pixels import apply_color_lut

# Padding counts as such only when it lies this share of the picture's range away from all other values.
PADDING_GAP = 0.1


def to_display_values(stored: np.ndarray, dataset: Dataset) -> np.ndarray:
    if dataset.PhotometricInterpretation == "PALETTE COLOR":
        return apply_color_lut(stored, dataset)
    if dataset.SamplesPerPixel > 1:
        return stored
    values = _window(_rescale(stored.astype(np.float32), dataset), dataset)
    # The standard has MONOCHROME1 files state INVERSE too: that is one inversion, not two.
    if dataset.PhotometricInterpretation == "MONOCHROME1" or dataset.get("PresentationLUTShape") == "INVERSE":
        values = -values
    return _blacken_padding(values, stored, dataset)


def _rescale(values: np.ndarray, dataset: Dataset) -> np.ndarray:
    if _has_table(dataset, "ModalityLUTSequence"):
        return _look_up(values, dataset, "ModalityLUTSequence")
    return values * (_number(dataset, "RescaleSlope") or 1) + (_number(dataset, "RescaleIntercept") or 0)


def _window(values: np.ndarray, dataset: Dataset) -> np.ndarray:
    """The first table or window, as in a viewer. The scale is left to the reader's stretch."""
    if _has_table(dataset, "VOILUTSequence"):
        return _look_up(values, dataset, "VOILUTSequence")
    centre, width = _number(dataset, "WindowCenter"), _number(dataset, "WindowWidth")
    if centre is None or width is None or width <= 0:
        return values
    function = dataset.get("VOILUTFunction")
    if function == "SIGMOID":
        return np.tanh(2 * (values - centre) / width)
    if function != "LINEAR_EXACT" and width > 1:
        centre, width = centre - 0.5, width - 1
    return values.clip(centre - width / 2, centre + width / 2)


def _has_table(dataset: Dataset, keyword: str) -> bool:
    return bool(dataset.get(keyword)) and bool(dataset[keyword][0].get("LUTData"))


def _look_up(values: np.ndarray, dataset: Dataset, keyword: str) -> np.ndarray:
    item = dataset[keyword][0]
    length, first, _ = item.LUTDescriptor
    table = item.LUTData
    if isinstance(table, bytes):
        word = "<u2" if dataset.file_meta.TransferSyntaxUID.is_little_endian else ">u2"
        table = np.frombuffer(table, "u1" if len(table) == (length or 2**16) else word)
    index = np.rint(values - first).clip(0, len(table) - 1).astype(np.uint16)
    return np.asarray(table, np.float32)[index]


def _blacken_padding(values: np.ndarray, stored: np.ndarray, dataset: Dataset) -> np.ndarray:
    """Padding far outside the picture's range would take most of the grey levels."""
    padding_value = dataset.get("PixelPaddingValue")
    if not isinstance(padding_value, int):
        return values
    padding = stored == padding_value
    if padding.all():
        return values
    low, high = int(stored[~padding].min()), int(stored[~padding].max())
    if max(low - padding_value, padding_value - high) > PADDING_GAP * (high - low):
        values[padding] = values[~padding].min()
    return values


def _number(dataset: Dataset, keyword: str) -> float | None:
    value = dataset.get(keyword)
    first = value[0] if isinstance(value, MultiValue) else value
    return None if first in (None, "") else float(first)
