"""From a model's name or URI to its loaded pipeline."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from mavidh.errors import MavidhError
from mavidh.inference.bundle import MANIFEST
from mavidh.inference.pipeline import Pipeline
from mavidh.project import local_database
from mavidh.serving import hub
from mavidh.serving.archive import BUNDLE, CONTENTS, is_archive, unpacked
from mavidh.serving.sqlite_store import run_folder, version_folder

IDENTITY = "registered.json"  # MLflow does not tell a served model its name and version
CHAMPION = "champion"
REGISTERED = re.compile(r"models:/(?P<name>[^/]+?)(?:@(?P<alias>[\w-]+)|/(?P<version>\d+))/?")


def as_uri(model: str) -> str:
    """`NAME/3`, `NAME@alias` and `NAME` (its champion) are versions, unless a model's folder is so named."""
    named = re.fullmatch(r"\w[\w.-]*(?P<version>@[\w-]+|/\d+)?", model)
    if not named or is_archive(model) or is_model_folder(Path(model)):
        return model
    return f"models:/{model}" if named["version"] else f"models:/{model}@{CHAMPION}"


def is_exported(model: str) -> bool:
    """Whether it names a file that `mavidh export` wrote, on this disk or on the Hub."""
    return model.startswith(hub.SCHEME) or is_archive(model)


def is_model_folder(folder: Path) -> bool:
    """Whether it is a bundle or an MLflow model."""
    return any((folder / file).is_file() for file in (MANIFEST, "MLmodel"))


def load_pipeline(model: str) -> Pipeline:
    with model_folder(model) as folder:
        return open_folder(folder)


@contextmanager
def model_folder(model: str) -> Iterator[Path]:
    """The model on this disk, to read only: where it lies, or else a copy that lasts for the block."""
    uri = as_uri(model)
    if is_exported(uri):
        file = hub.download(uri).file if uri.startswith(hub.SCHEME) else Path(uri).expanduser()
        with unpacked(file, uri) as contents:
            yield contents
    elif not uri.startswith(("models:/", "runs:/")):
        yield Path(uri).expanduser()
    elif folder := _in_local_store(uri):
        yield folder
    else:
        with TemporaryDirectory() as scratch:
            yield _download(uri, scratch)


def bundle_in(folder: Path) -> Path:
    """`folder` is a bundle, or an MLflow model or an unpacked file that holds one."""
    if (folder / MANIFEST).is_file():
        return folder
    if (folder / CONTENTS).is_file():
        return folder / BUNDLE
    if not (folder / "artifacts" / BUNDLE).is_dir():
        raise MavidhError(f"{folder} holds no mavidh model; give its folder, or a URI that starts models:/")
    return folder / "artifacts" / BUNDLE


def open_folder(folder: Path) -> Pipeline:
    """An exported model has no name and version, since those of another registry mean something else here."""
    is_registered = (folder / IDENTITY).is_file() and not (folder / CONTENTS).is_file()
    identity = json.loads((folder / IDENTITY).read_bytes()) if is_registered else {}
    return Pipeline(bundle_in(folder), **identity)


def no_champion(name: str) -> MavidhError:
    """Says how to make one. It suggests no other model: the demo's would score real films, and wrongly."""
    from mavidh.serving.connection import client

    models = client().search_registered_models()
    if any(model.name == name for model in models):
        advice = f"`mavidh promote --model {name}` makes its candidate the champion."
    else:
        advice = "`mavidh run` registers a model, and `mavidh promote` makes it the champion."
    return MavidhError(f"{name} has no champion: {advice} `mavidh models` lists what is registered.")


def require_store(uri: str) -> None:
    """Raise if the project has no store, since MLflow would create an empty one."""
    if (database := local_database()) and not database.is_file():
        raise MavidhError(
            f"Cannot load {uri}: there is no {database}. `mavidh run` registers a model and `mavidh promote`"
            " makes it the champion."
        )


def _in_local_store(uri: str) -> Path | None:
    """Asks the project's database itself: importing MLflow takes longer than loading and scoring do."""
    if (database := local_database()) is None:
        return None
    require_store(uri)
    if registered := REGISTERED.fullmatch(uri):
        return version_folder(database, **registered.groupdict())
    return run_folder(database, _run_id(uri), BUNDLE)


def _download(uri: str, scratch: str) -> Path:
    os.environ.setdefault("MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR", "false")
    from mlflow.artifacts import download_artifacts
    from mlflow.exceptions import MlflowException

    from mavidh.serving.connection import client

    store = client().tracking_uri
    source = f"runs:/{_run_id(uri)}/{BUNDLE}" if uri.startswith("runs:/") else uri
    try:
        return Path(download_artifacts(source, dst_path=scratch, tracking_uri=store, registry_uri=store))
    except (MlflowException, OSError) as error:
        registered = REGISTERED.fullmatch(uri)
        if registered and registered["alias"] == CHAMPION and is_missing(error):
            raise no_champion(registered["name"]) from error
        raise MavidhError(f"Cannot load {uri}: {error}") from error


def is_missing(error: Exception) -> bool:
    """MLflow reports an alias that does not exist as an invalid value."""
    return getattr(error, "error_code", "") in ("RESOURCE_DOES_NOT_EXIST", "INVALID_PARAMETER_VALUE")


def _run_id(uri: str) -> str:
    return uri.removeprefix("runs:/").rstrip("/").removesuffix(f"/{BUNDLE}")
