"""How OpenAPI describes the requests and the replies. The records' fields come from `Answer`."""

from typing import Any

from pydantic import BaseModel, create_model

from mavidh.inference.answer import RECORD
from mavidh.serving.server.limits import MAX_ID_LENGTH
from mavidh.serving.signature import IDENTITY_FIELDS

_FIELDS: dict[str, Any] = RECORD | dict.fromkeys(IDENTITY_FIELDS, str)
_Prediction = create_model("Prediction", **_FIELDS)
_FILE = {"type": "string", "format": "binary"}
_ID = {
    "type": "string",
    "maxLength": MAX_ID_LENGTH,
    "description": "Comes back as it is, and is never logged.",
}


class Error(BaseModel):
    error_code: str
    message: str


def _object(*, required: str, **properties: Any) -> dict[str, Any]:
    return {"type": "object", "required": [required], "properties": properties}


def _route(reply: type[BaseModel], bodies: dict[str, Any], **more: Any) -> dict[str, Any]:
    """The arguments of FastAPI's decorator. The routes read their bodies themselves, to limit them."""
    errors = {
        400: "The request is not in this form",
        408: "The upload stalled",
        413: "The request is too large",
        503: "Full, stopping or without a model: try again after the seconds in Retry-After",
        504: "Not scored in time",
    }
    responses = {status: {"model": Error, "description": text} for status, text in errors.items()}
    body = {"required": True, "content": {kind: {"schema": schema} for kind, schema in bodies.items()}}
    return {"response_model": reply, "responses": responses, "openapi_extra": {"requestBody": body, **more}}


SCORE = _route(
    create_model("Score", __base__=_Prediction, id=(str | None, ...)),
    {"application/octet-stream": _FILE, "multipart/form-data": _object(required="file", file=_FILE, id=_ID)},
    parameters=[{"name": "id", "in": "query", "schema": _ID}],
)
_IMAGE = _object(required="image", image={"type": "string", "contentEncoding": "base64"})
_TABLE = _object(required="dataframe_records", dataframe_records={"type": "array", "items": _IMAGE})
INVOCATIONS = _route(
    create_model("Predictions", predictions=list[_Prediction]),  # type: ignore[valid-type]
    {"application/json": _TABLE},
)
