"""Keeping libraries' chatter out of the terminal. `MAVIDH_VERBOSE=1` lets it in."""

import logging
import os
import re
import sys
import textwrap
import traceback
import warnings
from functools import partial
from types import FrameType

from mavidh.blame import is_users, package_of, verbose
from mavidh.errors import redact

_NUMERICAL = ("sklearn", "scipy", "numpy")
_ABOUT_CODE = (DeprecationWarning, PendingDeprecationWarning, FutureWarning, ResourceWarning, ImportWarning)
_QUOTE_HEADERS = {"pydicom", "nibabel"}  # and so perhaps a patient's name


def quieten_libraries() -> None:
    # OpenMP's threads spin for milliseconds between tasks, which starves them when the cores are shared.
    os.environ.setdefault("GOMP_SPINCOUNT", "5000")
    os.environ.setdefault("MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT", "true")  # it may hold a password
    if verbose():
        return
    os.environ.setdefault("MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR", "false")
    logging.disable(logging.WARNING)
    warnings.showwarning = partial(_show, set())


def _show(shown: set[str], message: Warning | str, category: type[Warning], *where: object) -> None:
    """One line for each kind of warning that bears on a result."""
    # A warning's own file is often its caller's, so only the stack says who gave it.
    stack = (frame for frame, _ in traceback.walk_stack(sys._getframe(1)))
    frames = [frame for frame in stack if package_of(frame) not in ("warnings", "_py_warnings")]
    if not frames or not _bears_on_result(category, frames):
        return
    text = textwrap.shorten(redact(str(message)).strip().partition("\n\n")[0], 300, placeholder=" ...")
    kind = re.sub(r"\d[\d.e+-]*", "", text)  # each fold repeats it with other figures
    if kind not in shown:
        from tqdm import tqdm

        shown.add(kind)
        tqdm.write(f"mavidh: warning: {text}", file=sys.stderr)


def _bears_on_result(category: type[Warning], frames: list[FrameType]) -> bool:
    """`frames` start with the one that warned."""
    if _QUOTE_HEADERS & set(map(package_of, frames)) or issubclass(category, _ABOUT_CODE):
        return False
    source = package_of(frames[0])
    if source in _NUMERICAL and frames[0].f_code.co_name == "<module>":  # it is only being imported
        return False
    return (
        source in ("mavidh", *_NUMERICAL)
        or is_users(frames[0])
        or category.__name__ == "ConvergenceWarning"
        or (source == "pandas" and category is RuntimeWarning)  # NumPy's, about a column
    )
