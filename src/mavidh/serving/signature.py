"""What a served model takes and gives."""

from typing import Any

from mlflow.models import ModelSignature
from mlflow.types import ColSpec, DataType, Schema
from mlflow.types.schema import Map

from mavidh.inference.answer import RECORD

#: The fields that name the version, and the attributes of `Pipeline` that they come from.
IDENTITY_FIELDS = {"model_name": "name", "model_version": "version"}


def _column(name: str, kind: Any) -> ColSpec:
    if kind == float | None:
        return ColSpec("double", name, required=False)
    if kind is bool:
        return ColSpec("boolean", name)
    return ColSpec(Map(DataType.double) if kind == dict[str, float] else "string", name)


SIGNATURE = ModelSignature(
    # A string, because MLflow decodes `binary` for some forms of request only.
    inputs=Schema([ColSpec("string", "image")]),
    outputs=Schema([_column(*field) for field in (RECORD | dict.fromkeys(IDENTITY_FIELDS, str)).items()]),
)
