"""Telling the user's own code from libraries', and showing where it failed."""

import os
import sys
import traceback
from collections.abc import Iterator
from pathlib import Path
from types import FrameType

from mavidh.errors import redact

_configured: set[str] = set()  # packages that a `_target_` names


def verbose() -> bool:
    return os.environ.get("MAVIDH_VERBOSE", "") not in ("", "0")


def note_target(target: str) -> None:
    """A package that the config names counts as the user's own, even if it is installed as libraries are."""
    _configured.add(target.partition(".")[0])


def package_of(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__")).partition(".")[0]


def is_users(frame: FrameType) -> bool:
    package, file = package_of(frame), Path(frame.f_code.co_filename)
    if package in ("mavidh", "hydra_plugins", *sys.stdlib_module_names):
        return False
    return package in _configured or (
        file.is_file() and not {"site-packages", "dist-packages"} & {*file.parts}
    )


def traceback_hint(error: BaseException) -> str:
    """To end the one-line message of an error that came through the user's own code."""
    frames = (frame for cause in _causes(error) for frame, _ in traceback.walk_tb(cause.__traceback__))
    return " (MAVIDH_VERBOSE=1 shows the traceback)" * (not verbose() and any(map(is_users, frames)))


def print_traceback_if_verbose(error: BaseException) -> None:
    if verbose():
        sys.stderr.write(redact("".join(traceback.format_exception(error))))


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        error = error.__cause__
