"""Running the app under uvicorn, and stopping it."""

import asyncio
import logging
import signal
import socket
import threading
from collections.abc import Callable
from typing import Any

import uvicorn
from uvicorn.protocols.http.h11_impl import H11Protocol

from mavidh.imaging.limits import MAX_DECODING_BYTES
from mavidh.imaging.memory import DECODING
from mavidh.serving.follower import Follower
from mavidh.serving.server.app import create_app
from mavidh.serving.server.limits import DRAIN_SECONDS, NOTICE_SECONDS, Limits


def serve(follower: Follower, listener: socket.socket, limits: Limits, log: Callable[[str], None]) -> None:
    """Until SIGTERM, and then until the requests in hand are answered. A film may still be on a thread."""
    DECODING.total = MAX_DECODING_BYTES
    logging.getLogger("mlflow.pyfunc.scoring_server").disabled = True  # it quotes requests
    server = create_server(follower, limits, log)
    # uvicorn raises the signal again when it has finished, which would cut off the last replies.
    signal.signal(signal.SIGTERM, server.handle_exit)
    threading.Thread(target=follower.follow, daemon=True).start()
    server.run([listener])


def create_server(follower: Follower, limits: Limits, log: Callable[[str], None]) -> uvicorn.Server:
    config = uvicorn.Config(
        create_app(follower, limits, log=log, is_stopping=lambda: server.should_exit),
        http=_closing_when_idle(limits.silence_seconds),
        ws="none",
        lifespan="off",
        log_level="error",
        access_log=False,
        timeout_lame_duck=NOTICE_SECONDS,
        timeout_graceful_shutdown=DRAIN_SECONDS,
    )
    server: uvicorn.Server = uvicorn.Server(config)
    return server


def _closing_when_idle(seconds: float) -> type[H11Protocol]:
    class Protocol(H11Protocol):
        """uvicorn waits for ever for a first request, for the rest of its headers, and for a slow reader."""

        _idle: asyncio.TimerHandle | None = None

        def connection_made(self, transport: Any) -> None:
            super().connection_made(transport)
            self._await_client()

        def on_response_complete(self) -> None:
            self._await_client()
            super().on_response_complete()

        def pause_writing(self) -> None:
            self._await_client()
            super().pause_writing()

        def connection_lost(self, exc: Exception | None) -> None:
            self._stop_waiting()
            super().connection_lost(exc)

        def _await_client(self) -> None:
            self._stop_waiting()
            self._idle = self.loop.call_later(seconds, self._close_if_idle)

        def _stop_waiting(self) -> None:
            if self._idle:
                self._idle.cancel()

        def _close_if_idle(self) -> None:
            if self.cycle is None or self.cycle.response_complete or self.flow.write_paused:
                self.transport.abort()

    return Protocol
