"""Taking in a request's body, within limits on its size and its time, and on all the bodies in hand."""

import asyncio
import errno
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from tempfile import SpooledTemporaryFile

from starlette.datastructures import UploadFile
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.types import Message

from mavidh.serving.server.errors import unavailable
from mavidh.serving.server.limits import MAX_HELD_BODIES, MAX_UPLOADS, SPOOL_BYTES, Limits


class Uploads:
    """Bodies are counted as they arrive, so a stalled client holds no more room than it has filled."""

    def __init__(self, limits: Limits):
        self._limits = limits
        self.arriving = 0
        self._held_bytes = 0

    @contextmanager
    def limited(self, request: Request) -> Iterator[Request]:
        """The same request, whose body raises `HTTPException` at a limit. It counts as held for the block."""
        self._check_size(int(request.headers.get("content-length", 0)))
        if self.arriving >= MAX_UPLOADS:
            raise unavailable("Too many uploads are in progress.")
        clock = asyncio.get_running_loop().time
        deadline, size, is_arriving = clock() + self._limits.upload_seconds, 0, True

        async def receive() -> Message:
            nonlocal size, is_arriving
            try:
                async with asyncio.timeout_at(min(deadline, clock() + self._limits.silence_seconds)):
                    message = await request.receive()
            except TimeoutError:
                raise HTTPException(408, self._too_slow(), {"Connection": "close"}) from None
            size += (length := len(message.get("body", b"")))
            self._held_bytes += length
            if not message.get("more_body"):
                self.arriving, is_arriving = self.arriving - 1, False
            self._check_size(size)  # a chunked body declares no length
            if self._held_bytes > MAX_HELD_BODIES * self._limits.body_bytes:
                raise unavailable("The server has no room for more uploads.")
            return message

        self.arriving += 1
        try:
            yield Request(request.scope, receive)
        except OSError as error:
            if error.errno in (errno.ENOSPC, errno.EDQUOT):
                raise unavailable("The server's temporary folder is full.") from error
            raise
        finally:
            self.arriving -= is_arriving
            self._held_bytes -= size

    def _check_size(self, size: int) -> None:
        # Starlette's own limit answers in plain text, and does not say what the limit is.
        if size > self._limits.body_bytes:
            raise HTTPException(
                413, f"The request is over the limit of {self._limits.body_bytes / 1e6:g} MB."
            )

    def _too_slow(self) -> str:
        return (
            f"The upload paused for {self._limits.silence_seconds:g} s,"
            f" or took over {self._limits.upload_seconds:g} s in all."
        )


@asynccontextmanager
async def whole_body(request: Request) -> AsyncIterator[UploadFile]:
    """The body as a file, as Starlette gives the files of a form: a large one lies on disk, with no name."""
    with SpooledTemporaryFile(SPOOL_BYTES) as spool:
        body = UploadFile(spool, size=0)  # type: ignore[arg-type]
        async for chunk in request.stream():
            await body.write(chunk)
        spool.seek(0)
        yield body
