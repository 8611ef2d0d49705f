"""Progress bars for long work."""

import sys
from collections.abc import Iterable

from tqdm import tqdm

LOG_SECONDS = 180


def progress(items: Iterable | None, title: str, *, total: int | None = None) -> tqdm:
    """Short work shows no bar. A log file gets a plain line for every three minutes that a step takes."""
    if sys.stderr.isatty():
        return tqdm(items, title, total, leave=False, delay=1, mininterval=0.2)
    pace = {"delay": LOG_SECONDS, "mininterval": LOG_SECONDS, "miniters": 1}
    return tqdm(items, title, total, bar_format="{l_bar}{r_bar}\n", **pace)
