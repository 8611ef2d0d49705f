"""The server's routes."""

import json
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from functools import partial
from typing import Any

import mlflow
from fastapi import FastAPI, Request, Response
from prometheus_client.exposition import choose_encoder
from starlette.datastructures import UploadFile
from starlette.exceptions import HTTPException

from mavidh import __version__
from mavidh.serving.follower import Follower
from mavidh.serving.server import schema
from mavidh.serving.server.errors import error_reply, unavailable
from mavidh.serving.server.invocations import read_table
from mavidh.serving.server.limits import MAX_ID_LENGTH, Limits
from mavidh.serving.server.metrics import Metrics
from mavidh.serving.server.middleware import RECORDS, Exchanges
from mavidh.serving.server.uploads import Uploads, whole_body
from mavidh.serving.server.work import Work

_JSON = "application/json"


def create_app(
    follower: Follower, limits: Limits, *, log: Callable[[str], None], is_stopping: Callable[[], bool]
) -> FastAPI:
    uploads, work = Uploads(limits), Work(follower, limits)
    metrics = Metrics(follower, uploads, work)
    app = FastAPI(
        title="mavidh",
        summary="Severity scores for chest radiographs. For research: this is not a medical device.",
        version=__version__,
        docs_url=None,  # these two pages load their scripts from other sites
        redoc_url=None,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    app.add_middleware(Exchanges, limits=limits, metrics=metrics, log=log)

    @app.exception_handler(HTTPException)
    async def refuse(request: Request, error: HTTPException) -> Response:
        return error_reply(error)

    @app.post("/score", **schema.SCORE)
    async def score(request: Request) -> Response:
        """Score one file, sent as its own bytes or in a form. A refusal is an answer too, with its reason."""
        work.check_room()
        with uploads.limited(request) as limited:
            async with _file_and_id(limited) as (file, caller_id):
                if len(caller_id or "") > MAX_ID_LENGTH:
                    raise HTTPException(400, f"The id is over the limit of {MAX_ID_LENGTH} characters.")
                records = request.scope[RECORDS] = await work.score(request, file, lambda content: [content])
        return _json({"id": caller_id, **records[0]})

    @app.post("/invocations", **schema.INVOCATIONS)
    async def invocations(request: Request) -> Response:
        """Score a table of base64 files, in any form that MLflow's scoring server takes."""
        work.check_room()
        content_type = request.headers.get("content-type", "")
        unpack = partial(read_table, content_type=content_type, max_bytes=limits.body_bytes)
        with uploads.limited(request) as limited:
            async with whole_body(limited) as body:
                records = request.scope[RECORDS] = await work.score(request, body, unpack)
        return _json({"predictions": records})

    @app.get("/live")
    async def live() -> Response:
        """Liveness: 200 for as long as the process answers."""
        return Response("\n", media_type=_JSON)

    @app.get("/ready")
    async def ready() -> Response:
        """Readiness: 200 with a model loaded; 503 before that, and once the server is stopping."""
        if is_stopping():
            raise unavailable("The server is stopping.")
        work.pipeline()
        return await live()

    for path in ("/ping", "/health"):  # MLflow's names for it
        app.get(path)(ready)

    @app.get("/version", response_class=Response)
    async def version() -> Response:
        """MLflow's version, as its own server gives it."""
        return Response(mlflow.__version__, media_type=_JSON)

    @app.get("/metrics", response_class=Response)
    async def prometheus(request: Request) -> Response:
        """Counts and times, in Prometheus's text format."""
        encode, content_type = choose_encoder(request.headers.get("accept", ""))
        return Response(encode(metrics.registry), media_type=content_type)

    return app


@asynccontextmanager
async def _file_and_id(request: Request) -> AsyncIterator[tuple[UploadFile, str | None]]:
    caller_id = request.query_params.get("id")
    # Any other type is the file itself: `curl --data-binary` calls it a URL-encoded form.
    if not request.headers.get("content-type", "").lower().startswith("multipart/form-data"):
        async with whole_body(request) as body:
            yield body, caller_id
        return
    async with request.form(max_files=1, max_fields=16, max_part_size=16 * 1024) as form:
        files = [value for _, value in form.multi_items() if isinstance(value, UploadFile)]
        if not files:
            raise HTTPException(400, "The form has no file. With curl, send --form file=@PATH.")
        yield files[0], value if isinstance(value := form.get("id"), str) else caller_id


def _json(content: Any) -> Response:
    return Response(json.dumps(content), media_type=_JSON)
