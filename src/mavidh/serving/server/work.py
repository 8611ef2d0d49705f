"""The bounded queue between requests and the threads that score them."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import CancelledError, ThreadPoolExecutor

from starlette.datastructures import UploadFile
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request

from mavidh.imaging.memory import Allowance
from mavidh.inference.pipeline import Pipeline
from mavidh.inference.threads import cores
from mavidh.serving.follower import Follower
from mavidh.serving.model import Record, Upload, score_uploads
from mavidh.serving.server.errors import unavailable
from mavidh.serving.server.limits import OPEN_BODIES_BYTES, Limits

Unpack = Callable[[bytes], list[Upload]]  # from a request's body to the files in it


class Work:
    def __init__(self, follower: Follower, limits: Limits):
        self._follower, self._limits = follower, limits
        self._workers = ThreadPoolExecutor(cores(), "scoring")
        self._open_bodies = Allowance(OPEN_BODIES_BYTES)
        self.queued = 0

    def check_room(self) -> None:
        self.pipeline()
        if self.queued >= self._limits.queue:
            raise unavailable(f"The queue of {self._limits.queue} requests is full.")

    def pipeline(self) -> Pipeline:
        if not (pipeline := self._follower.pipeline):
            raise unavailable("No model has loaded yet.")
        return pipeline

    async def score(self, request: Request, body: UploadFile, unpack: Unpack) -> list[Record]:
        """`request` has arrived whole. Once its client leaves or its time is up, no film is started."""
        self.check_room()
        self.queued += 1
        dropped = threading.Event()
        scored = asyncio.wrap_future(self._workers.submit(self._score, body, unpack, dropped))
        left = asyncio.ensure_future(_departure(request))
        try:
            await asyncio.wait(
                (scored, left), timeout=self._limits.work_seconds, return_when="FIRST_COMPLETED"
            )
            if scored.done():
                return scored.result()
            if left.done():
                raise ClientDisconnect
            raise HTTPException(504, f"The request was not scored within {self._limits.work_seconds:g} s.")
        finally:
            self.queued -= 1
            dropped.set()
            scored.cancel()
            left.cancel()

    def _score(self, body: UploadFile, unpack: Unpack, dropped: threading.Event) -> list[Record]:
        def check_wanted() -> None:
            if dropped.is_set():
                raise CancelledError

        with self._open_bodies.take(body.size or 0):
            check_wanted()
            uploads = unpack(body.file.read())
            # All of a request's films get one version, whatever is promoted meanwhile.
            return score_uploads(self.pipeline(), uploads, check_wanted)


async def _departure(request: Request) -> None:
    while (await request.receive())["type"] != "http.disconnect":
        pass
