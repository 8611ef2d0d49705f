"""Bundles and segmenters as MLflow models on disk."""

import base64
import shutil
from importlib.metadata import requires, version
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import mlflow
import pandas as pd
from mlflow.models import Model, ModelSignature
from mlflow.types import ColSpec, DataType, Schema
from mlflow.types.schema import Map
from packaging.requirements import Requirement

import mavidh
from mavidh.data.phantoms import draw_phantom
from mavidh.serving.locate import BUNDLE

PACKAGE = Path(mavidh.__file__).parent
_SERVED_PACKAGES = ("imaging", "inference", "serving")
_REGISTRY_ONLY = {"alembic", "sqlalchemy"}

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


def save_pipeline(bundle: Path, folder: Path, model: Model) -> None:
    """The bundle, with the code that serves it where mavidh is not installed."""
    phantom = cv2.imencode(".png", draw_phantom(0, severity=0.5).pixels)[1]
    with TemporaryDirectory() as scratch:
        code = Path(scratch, "mavidh")
        for name in _SERVED_PACKAGES:
            shutil.copytree(PACKAGE / name, code / name, ignore=shutil.ignore_patterns("__pycache__"))
        for module in PACKAGE.glob("*.py"):
            shutil.copy(module, code)
        mlflow.pyfunc.save_model(
            folder,
            python_model=str(PACKAGE / "serving" / "entry.py"),
            artifacts={BUNDLE: str(bundle)},
            code_paths=[str(code)],
            pip_requirements=_serving_requirements(),
            signature=SIGNATURE,
            input_example=pd.DataFrame({"image": [base64.b64encode(phantom.tobytes()).decode()]}),
            mlflow_model=model,
        )


def save_segmenter(graph: Path, folder: Path, model: Model) -> None:
    import onnx

    mlflow.onnx.save_model(
        onnx.load(graph),
        folder,
        mlflow_model=model,
        pip_requirements=[f"{name}=={version(name)}" for name in ("mlflow-skinny", "onnx", "onnxruntime")],
        onnx_execution_providers=["CPUExecutionProvider"],
        save_as_external_data=False,
    )


def _serving_requirements() -> list[str]:
    """The base install at today's versions. Never `mavidh` itself: on PyPI that name is not ours."""
    base = (Requirement(line) for line in requires("mavidh") or [])
    names = {each.name for each in base if each.marker is None} - _REGISTRY_ONLY
    return [f"{name}=={version(name)}" for name in sorted(names)]
