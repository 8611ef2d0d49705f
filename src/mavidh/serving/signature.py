"""What a served model takes and gives."""

from mlflow.models import ModelSignature
from mlflow.types import ColSpec, DataType, Schema
from mlflow.types.schema import Map

SIGNATURE = ModelSignature(
    # A string, because MLflow decodes `binary` for some forms of request only.
    inputs=Schema([ColSpec("string", "image")]),
    outputs=Schema(
        [
            *(
                ColSpec("string", name)
                for name in ("status", "reason", "note", "model_name", "model_version")
            ),
            *(ColSpec("double", name, required=False) for name in ("score", "mask_quality")),
            *(ColSpec(Map(DataType.double), name) for name in ("findings", "contributions")),
        ]
    ),
)
