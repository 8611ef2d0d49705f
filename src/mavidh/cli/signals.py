"""Ctrl-C, SIGTERM and a cluster's time limit, as one way to stop that lets runs be closed."""

import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from types import FrameType
from typing import NoReturn


@contextmanager
def exit_on_signals() -> Iterator[None]:
    """Left to itself, Lightning would exit with 1 after Ctrl-C, and with 0 after SIGTERM."""
    before = {number: signal.signal(number, _exit) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


@contextmanager
def stop_at_time_limit() -> Iterator[None]:
    """Leave the block when submitit's job runs out of time and is not requeued.

    Its handler raises an ordinary error, which would pass for a failure of whatever was running.
    """
    handlers = {number: signal.getsignal(number) for number in signal.valid_signals()}
    before = {
        number: signal.signal(number, partial(_as_time_limit, handler))
        for number, handler in handlers.items()
        if callable(handler) and getattr(handler, "__module__", "").startswith("submitit.")
    }
    try:
        with suppress(_TimeLimit):
            yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


class _TimeLimit(SystemExit):
    pass


def _as_time_limit(handler: Callable[..., object], number: int, frame: FrameType | None) -> None:
    try:
        handler(number, frame)
    except Exception as error:
        raise _TimeLimit from error


def _exit(number: int, frame: FrameType | None) -> NoReturn:
    raise SystemExit(128 + number)
