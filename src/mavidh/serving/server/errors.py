"""Error replies, in MLflow's form. None of them quotes the request."""

from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse

from mavidh.serving.server.limits import RETRY_SECONDS


def unavailable(cause: str) -> HTTPException:
    return HTTPException(503, f"{cause} Try again shortly.", {"Retry-After": str(RETRY_SECONDS)})


def error_reply(error: HTTPException) -> JSONResponse:
    status = error.status_code
    code = "BAD_REQUEST" if status < 500 else "TEMPORARILY_UNAVAILABLE" if status == 503 else "INTERNAL_ERROR"
    message = "Scores are at /score and /invocations." if status == 404 else error.detail
    return JSONResponse({"error_code": code, "message": message}, status, error.headers)
