"""Progress bars for long work."""

import sys
from collections.abc import Iterable

from tqdm import tqdm


def progress(items: Iterable | None, title: str, *, total: int | None = None) -> tqdm:
    """Short work shows no bar, and a log file gets two lines a minute."""
    pause = 0.2 if sys.stderr.isatty() else 30
    return tqdm(items, title, total, leave=False, delay=max(pause, 1), mininterval=pause, maxinterval=60)
