"""From a model's URI to its loaded pipeline."""

import json
from pathlib import Path
from tempfile import TemporaryDirectory

from mavidh.errors import MavidhError
from mavidh.inference.bundle import MANIFEST
from mavidh.inference.pipeline import Pipeline
from mavidh.project import local_database, store_uri

BUNDLE = "bundle"  # the folder's name among a run's artifacts, and among a model's
IDENTITY = "registered.json"  # MLflow does not tell a served model its name and version


def load_pipeline(uri: str) -> Pipeline:
    if not uri.startswith(("models:/", "runs:/")):
        return open_folder(Path(uri).expanduser())
    with TemporaryDirectory() as scratch:
        return open_folder(_fetch(uri, scratch))


def open_folder(folder: Path) -> Pipeline:
    """`folder` is a bundle, or an MLflow model that holds one."""
    if (folder / MANIFEST).is_file():
        return Pipeline(folder)
    if not (folder / "artifacts" / BUNDLE).is_dir():
        raise MavidhError(f"{folder} holds no mavidh model; give its folder, or a URI that starts models:/")
    identity = json.loads((folder / IDENTITY).read_bytes()) if (folder / IDENTITY).is_file() else {}
    return Pipeline(folder / "artifacts" / BUNDLE, **identity)


def _fetch(uri: str, scratch: str) -> Path:
    database = local_database()
    if database and not database.is_file():
        raise MavidhError(f"Cannot load {uri}: there is no {database}. `mavidh run` makes a model.")
    # MLflow takes a second to import, which a model in a folder is spared.
    from mlflow.artifacts import download_artifacts
    from mlflow.exceptions import MlflowException

    if uri.startswith("runs:/"):
        uri = f"{uri.rstrip('/').removesuffix('/' + BUNDLE)}/{BUNDLE}"
    try:
        return Path(
            download_artifacts(uri, dst_path=scratch, tracking_uri=store_uri(), registry_uri=store_uri())
        )
    except (MlflowException, OSError) as error:
        raise MavidhError(f"Cannot load {uri}: {error}") from error
