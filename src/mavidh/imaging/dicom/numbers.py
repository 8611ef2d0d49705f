"""Numbers in DICOM tags, as systems really write them."""

import numpy as np
from pydicom import Dataset
from pydicom.multival import MultiValue

from mavidh.errors import Refusal


def read_numbers(dataset: Dataset, keyword: str) -> list[float]:
    """Some systems write their country's decimal comma. An absent or empty tag has no numbers."""
    value = dataset.get(keyword)
    texts = [str(each).strip() for each in (value if isinstance(value, MultiValue) else [value])]
    try:
        numbers = [float(text.replace(",", ".")) for text in texts if text not in ("", "None")]
    except ValueError:
        numbers = [np.nan]
    if not np.isfinite(numbers).all():
        raise Refusal(f"the DICOM file is damaged: its tag {keyword} is not a number")
    return numbers


def read_number(dataset: Dataset, keyword: str, default: float) -> float:
    return next(iter(read_numbers(dataset, keyword)), default)
