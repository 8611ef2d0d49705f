"""MLflow's own scoring server, with a limit on what comes in and on what an error lets out."""

import socket
import threading
from collections import deque
from dataclasses import dataclass

import uvicorn
from mlflow.models import Model
from mlflow.pyfunc import PyFuncModel, scoring_server
from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from mavidh.serving.follower import Follower
from mavidh.serving.signature import SIGNATURE

_USAGE = 'Send {"dataframe_records": [{"image": "BASE64 OF A FILE"}]} with Content-Type: application/json.'


@dataclass(frozen=True)
class Guard:
    """MLflow reads a body of any size, and quotes it in its errors."""

    app: ASGIApp
    max_bytes: int

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["method"] != "POST":
            return await self.app(scope, receive, send)
        headers = Headers(scope=scope)
        if "content-type" not in headers:
            return await self._error(415)(scope, receive, send)
        if int(headers.get("content-length", 0)) > self.max_bytes or not (body := await self._read(receive)):
            return await self._error(413)(scope, receive, send)
        failed = False

        async def replay() -> Message:
            return body.popleft() if body else await receive()

        async def send_without_input(message: Message) -> None:
            nonlocal failed
            if message.get("status", 200) >= 400:
                failed = True
                await self._error(message["status"])(scope, receive, send)
            elif not failed:
                await send(message)

        return await self.app(scope, replay, send_without_input)

    async def _read(self, receive: Receive) -> deque[Message] | None:
        """None once it is over the limit: a chunked body declares no length."""
        body, size = deque[Message](), 0
        while not body or body[-1].get("more_body"):
            body.append(await receive())
            if (size := size + len(body[-1].get("body", b""))) > self.max_bytes:
                return None
        return body

    def _error(self, status: int) -> JSONResponse:
        causes = {
            404: "Scores are at /invocations.",
            413: f"The request is over the limit of {self.max_bytes / 1e6:g} MB.",
            504: "The request took too long.",
        }
        code = "BAD_REQUEST" if status < 500 else "INTERNAL_ERROR"
        message = causes.get(status, f"The request could not be scored. {_USAGE}")
        return JSONResponse({"error_code": code, "message": message}, status)


def serve(follower: Follower, listener: socket.socket, *, max_bytes: int) -> None:
    """Until the process is told to stop. `follower` has loaded its first version."""
    app = scoring_server.init(PyFuncModel(Model(signature=SIGNATURE), follower))
    threading.Thread(target=follower.follow, daemon=True).start()
    config = uvicorn.Config(Guard(app, max_bytes), log_level="error", access_log=False)
    uvicorn.Server(config).run([listener])
