"""The end of every request, however it goes: one reply, one line in the log, and one count."""

import asyncio
import secrets
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from http import HTTPMethod
from pathlib import Path

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from mavidh.serving.model import Record
from mavidh.serving.server.errors import error_reply, unavailable
from mavidh.serving.server.limits import Limits
from mavidh.serving.server.metrics import Metrics

RECORDS = "mavidh.records"  # where in the scope a route leaves its answers
CLIENT_LEFT = 499  # as nginx logs it


class _Exchange:
    """One request's messages, watched on their way."""

    def __init__(self, scope: Scope, receive: Receive, send: Send):
        self._receive, self._send = receive, send
        self.number, self.size, self.status = secrets.token_hex(6), 0, 0
        headers = Headers(scope=scope)
        self._is_arriving = "transfer-encoding" in headers or headers.get("content-length", "0") != "0"

    async def receive(self) -> Message:
        message = await self._receive()
        self.size += len(message.get("body", b""))
        self._is_arriving = message.get("more_body", False)
        return message

    async def send(self, message: Message) -> None:
        if message["type"] == "http.response.start":
            self.status = message["status"]
            message["headers"] = [*message["headers"], (b"x-request-id", self.number.encode())]
        else:
            message["more_body"] = True  # `finish` ends it
        await self._send(message)

    async def finish(self, limits: Limits) -> None:
        """Discard the rest of a refused upload. Most clients read no reply until they have sent it all."""
        with suppress(TimeoutError, asyncio.CancelledError):
            async with asyncio.timeout(limits.upload_seconds):
                while self._is_arriving and self.status != 408:
                    await asyncio.wait_for(self.receive(), limits.silence_seconds)
        await self._send({"type": "http.response.body"})


@dataclass(frozen=True)
class Exchanges:
    """ASGI middleware. It logs no text of a client's: a path, an id or a file's name may name a patient."""

    app: ASGIApp
    limits: Limits
    metrics: Metrics
    log: Callable[[str], None]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        exchange, start = _Exchange(scope, receive, send), time.perf_counter()
        failure, fault = None, ""
        try:
            await self.app(scope, exchange.receive, exchange.send)
        except ClientDisconnect:
            exchange.status = CLIENT_LEFT
        except asyncio.CancelledError:  # uvicorn's, when the time to drain is over
            failure = unavailable("The server is stopping.")
        except MemoryError:
            failure, fault = unavailable("The server is out of memory."), "MemoryError"
        except Exception as error:
            failure, fault = HTTPException(500, "The server failed; its log says where."), _origin(error)
        if failure and not exchange.status:
            await error_reply(failure)(scope, exchange.receive, exchange.send)
        self._account(scope, exchange, time.perf_counter() - start, fault)
        await exchange.finish(self.limits)

    def _account(self, scope: Scope, exchange: _Exchange, seconds: float, fault: str) -> None:
        path, records = getattr(scope.get("route"), "path", "other"), scope.get(RECORDS, [])
        self.metrics.count(path, exchange.status, seconds, records)
        fields = {
            "request": exchange.number,
            "method": scope["method"] if scope["method"] in HTTPMethod else "other",
            "path": path,
            "status": exchange.status,
            "ms": round(1000 * seconds),
            "bytes": exchange.size,
            **_summary(records),
            "error": fault,
        }
        self.log(" ".join(f"{name}={value}" for name, value in fields.items() if value != ""))


def _summary(records: list[Record]) -> dict[str, object]:
    if not records:
        return {}
    return {
        "films": len(records),
        "refused": sum(record["status"] == "refused" for record in records),
        "flagged": sum(record["flagged"] for record in records),
        "version": records[0]["model_version"],
    }


def _origin(error: Exception) -> str:
    """Its kind and where it was raised. Its message may quote the request."""
    frame = traceback.extract_tb(error.__traceback__)[-1]
    return f"{type(error).__name__}@{Path(*Path(frame.filename).parts[-2:])}:{frame.lineno}"
