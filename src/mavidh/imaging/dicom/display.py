"""From stored values to what a viewer shows: rescale, window, then invert at most once.

pydicom's own steps turn the picture over under a negative slope, wrap around in long 8-bit tables,
and work on several float64 copies.
"""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from pydicom import Dataset
from pydicom.pixels import apply_color_lut

from mavidh.errors import Refusal
from mavidh.imaging.dicom.numbers import read_number, read_numbers
from mavidh.imaging.dicom.surround import find_surround

# A window fits if it leaves no more than these shares of the film's middle black, which is lung, and white.
MAX_BLACK, MAX_WHITE = 0.05, 0.4
_SATURATED = 0.005  # of the window's range, from either end

Window = Callable[[np.ndarray], np.ndarray]  # gives values from 0 to 1


def to_display_values(stored: np.ndarray, dataset: Dataset) -> np.ndarray:
    """Padding and what a shutter hides are black."""
    surround = find_surround(stored, dataset)
    if dataset.PhotometricInterpretation == "PALETTE COLOR":
        values = apply_color_lut(stored, dataset)
    elif dataset.SamplesPerPixel > 1:
        values = stored
    else:
        values = _to_grey_levels(_rescale(stored.astype(np.float32), dataset), surround, dataset)
    if surround is not None:
        values[surround] = values[~surround].min()
    return values


def _rescale(values: np.ndarray, dataset: Dataset) -> np.ndarray:
    if tables := _tables(dataset, "ModalityLUTSequence"):
        return _look_up(values, *tables[0])
    return values * (read_number(dataset, "RescaleSlope", 1) or 1) + read_number(
        dataset, "RescaleIntercept", 0
    )


def _to_grey_levels(values: np.ndarray, surround: np.ndarray | None, dataset: Dataset) -> np.ndarray:
    """Under the first window that fits. Exports often rescale the pixels, and keep the old window."""
    # The standard has MONOCHROME1 files state INVERSE too: that is one inversion, not two.
    inverted = (
        dataset.PhotometricInterpretation == "MONOCHROME1" or dataset.get("PresentationLUTShape") == "INVERSE"
    )
    middle = np.ix_(*(np.linspace(side / 4, 3 * side / 4, 64).astype(int) for side in values.shape))
    sample = values[middle] if surround is None else values[middle][~surround[middle]]
    for window in _windows(dataset) if sample.size else ():
        shown = 1 - window(sample) if inverted else window(sample)
        if np.mean(shown < _SATURATED) <= MAX_BLACK and np.mean(shown > 1 - _SATURATED) <= MAX_WHITE:
            values = window(values)
            break
    return -values if inverted else values


def _windows(dataset: Dataset) -> Iterator[Window]:
    for table, first in _tables(dataset, "VOILUTSequence"):
        yield partial(_look_up, table=(table - table.min()) / (np.ptp(table) or 1), first=first)
    try:
        centres, widths = read_numbers(dataset, "WindowCenter"), read_numbers(dataset, "WindowWidth")
    except Refusal:  # the pixels are whole without it
        return
    for centre, width in zip(centres, widths, strict=False):
        if width > 0:
            yield partial(_ramp, centre=centre, width=width, function=dataset.get("VOILUTFunction"))


def _ramp(values: np.ndarray, centre: float, width: float, function: str | None) -> np.ndarray:
    if function == "SIGMOID":
        return 0.5 + 0.5 * np.tanh(2 * (values - centre) / width)
    if function != "LINEAR_EXACT" and width > 1:
        centre, width = centre - 0.5, width - 1
    ramp = (values - (centre - width / 2)) / width
    return ramp.clip(0, 1, out=ramp)


def _tables(dataset: Dataset, keyword: str) -> list[tuple[np.ndarray, int]]:
    """Each table's entries, and the value that its first entry stands for."""
    tables = []
    for item in dataset.get(keyword) or ():
        if table := item.get("LUTData"):
            length, first, _ = item.LUTDescriptor
            if isinstance(table, bytes):
                word = "<u2" if dataset.file_meta.TransferSyntaxUID.is_little_endian else ">u2"
                table = np.frombuffer(table, "u1" if len(table) == (length or 2**16) else word)
            tables.append((np.asarray(table, np.float32), first))
    return tables


def _look_up(values: np.ndarray, table: np.ndarray, first: int) -> np.ndarray:
    return table[np.rint(values - first).clip(0, len(table) - 1).astype(np.uint16)]
