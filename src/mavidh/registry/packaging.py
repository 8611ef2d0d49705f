"""Bundles and segmenters as MLflow models on disk."""

import base64
import shutil
from collections.abc import Iterable
from importlib.metadata import PackageNotFoundError, packages_distributions, requires, version
from pathlib import Path
from tempfile import TemporaryDirectory

import mlflow
import numpy as np
import pandas as pd
from mlflow.models import Model, ModelSignature
from mlflow.types import Schema, TensorSpec
from packaging.requirements import Requirement

import mavidh
from mavidh.inference.known_answer import PHANTOM
from mavidh.serving.locate import BUNDLE
from mavidh.serving.signature import SIGNATURE

PACKAGE = Path(mavidh.__file__).parent
_SERVED_PACKAGES = ("tasks", "imaging", "inference", "serving")
# Of the base install, these open a registry, read tables, write pages, download models or count requests.
_NOT_SERVED = {
    "alembic",
    "sqlalchemy",
    "beautifulsoup4",
    "clevercsv",
    "jinja2",
    "openpyxl",
    "prometheus-client",
    "huggingface-hub",
}
# Other builds, such as onnxruntime-gpu and opencv-python, give these modules under the same version numbers.
_MODULES = {"onnxruntime": "onnxruntime", "opencv-python-headless": "cv2"}


def save_pipeline(bundle: Path, folder: Path, model: Model) -> None:
    """The bundle, with the code that serves it where mavidh is not installed."""
    phantom = base64.b64encode((bundle / PHANTOM).read_bytes()).decode()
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
            input_example=pd.DataFrame({"image": [phantom]}),
            mlflow_model=model,
        )
    # MLflow records where these two came from, and loads its own copies.
    flavor = model.flavors["python_function"]
    flavor["model_code_path"], flavor["artifacts"][BUNDLE]["uri"] = "entry.py", BUNDLE
    model.save(str(folder / "MLmodel"))


def save_segmenter(graph: Path, folder: Path, model: Model) -> None:
    import onnx

    def schema(tensors: Iterable[onnx.ValueInfoProto]) -> Schema:
        shapes = {
            each.name: [side.dim_value or -1 for side in each.type.tensor_type.shape.dim] for each in tensors
        }
        return Schema([TensorSpec(np.dtype(np.float32), shape, name) for name, shape in shapes.items()])

    network = onnx.load(graph)
    mlflow.onnx.save_model(
        network,
        folder,
        mlflow_model=model,
        signature=ModelSignature(schema(network.graph.input), schema(network.graph.output)),
        pip_requirements=[_pin(name) for name in ("mlflow-skinny", "onnx", "onnxruntime")],
        onnx_execution_providers=["CPUExecutionProvider"],
        save_as_external_data=False,
    )


def _serving_requirements() -> list[str]:
    """The base install at today's versions. Never `mavidh` itself: on PyPI that name is not ours."""
    base = (Requirement(line) for line in requires("mavidh") or [])
    names = {requirement.name for requirement in base if requirement.marker is None} - _NOT_SERVED
    return [_pin(name) for name in sorted(names)]


def _pin(name: str) -> str:
    """The build that runs anywhere, at the version of whichever build is installed."""
    try:
        return f"{name}=={version(name)}"
    except PackageNotFoundError:
        builds = packages_distributions().get(_MODULES.get(name, name))
        return f"{name}=={version(builds[0])}" if builds else name
