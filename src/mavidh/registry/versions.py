"""Versions of the pipeline and of its segmenter in the MLflow model registry."""

import json
import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from mlflow.entities.model_registry import ModelVersion, RegisteredModel
from mlflow.exceptions import MlflowException
from mlflow.models import Model
from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository

from mavidh.inference.bundle import MANIFEST, open_bundle, sha256
from mavidh.inference.lungs import SEGMENTER
from mavidh.registry.packaging import save_pipeline, save_segmenter
from mavidh.serving.locate import BUNDLE, IDENTITY, is_missing
from mavidh.tracking.runs import Run
from mavidh.tracking.shared_graphs import share_graphs
from mavidh.tracking.store import client

CANDIDATE = "candidate"
#: Tags of a version.
SEGMENTER_VERSION, CHECKSUM = "segmenter_version", "checksum"
HELPER_SUFFIXES = ("-segmenter", "-history")


def pipeline_models() -> dict[str, RegisteredModel]:
    """By name, without the models that hold their segmenters and their histories, or other people's."""
    models = {model.name: model for model in client().search_registered_models(max_results=1000)}
    return {
        name: model
        for name, model in models.items()
        if f"{name}-segmenter" in models
        or (not name.endswith(HELPER_SUFFIXES) and any(map(_holds_bundle, model.latest_versions or [])))
    }


def versions(name: str) -> list[ModelVersion]:
    """The versions of a registered model, oldest first."""
    pattern = re.sub(r"[^\w .-]", "_", name)  # filters have no way to escape a quote
    found = client().search_model_versions(f"name LIKE '{pattern}'")
    exact = (version for version in found if version.name == name)
    return sorted(exact, key=lambda version: int(version.version))


def find_version(name: str, number_or_alias: str) -> ModelVersion | None:
    find = client().get_model_version if number_or_alias.isdecimal() else client().get_model_version_by_alias
    try:
        return find(name, number_or_alias)
    except MlflowException as error:
        if is_missing(error):
            return None
        raise


def version_uri(version: ModelVersion) -> str:
    return f"models:/{version.name}/{version.version}"


def ensure_model(name: str, description: str | None = None) -> None:
    try:
        client().create_registered_model(name, description=description)
    except MlflowException as error:
        if error.error_code != "RESOURCE_ALREADY_EXISTS":
            raise


def register_pipeline(run: Run, name: str, *, segmenter_run: Run | None) -> str:
    """Make the run's bundle a version of `name`, and the candidate. Gives the version.

    `segmenter_run` trained the segmenter. It is None for one that was taken from another model.
    """
    with TemporaryDirectory() as scratch:
        bundle = run.download(BUNDLE, Path(scratch))
        open_bundle(bundle)
        segmenter = register_segmenter(segmenter_run or run, bundle / SEGMENTER, name)
        return str(register_bundle(run, bundle, name, {SEGMENTER_VERSION: segmenter}).version)


def register_bundle(run: Run, bundle: Path, name: str, tags: dict[str, str]) -> ModelVersion:
    """Make a copy of the run's bundle a version of `name`, and the candidate."""
    tags = tags | {CHECKSUM: open_bundle(bundle).checksum}
    version = _create_version(run, name, lambda *to: save_pipeline(bundle, *to), tags)
    client().set_registered_model_alias(name, CANDIDATE, version)
    return client().get_model_version(name, version)


def register_segmenter(run: Run, graph: Path, pipeline_name: str) -> str:
    """The version that holds these weights, made if there is none."""
    name, digest = f"{pipeline_name}-segmenter", sha256(graph)
    for version in client().search_model_versions(f"tags.sha256 = '{digest}'"):
        if version.name == name:
            return str(version.version)
    return _create_version(run, name, lambda *to: save_segmenter(graph, *to), {"sha256": digest})


def _create_version(run: Run, name: str, save: Callable[[Path, Model], None], tags: dict[str, str]) -> str:
    ensure_model(name)
    experiment = client().get_run(run.id).info.experiment_id
    model_id = client().create_logged_model(experiment, name.replace(".", "-"), run.id).model_id
    with TemporaryDirectory() as scratch:
        folder = Path(scratch, "model")
        save(folder, Model(run_id=run.id, model_id=model_id))
        client().log_model_artifacts(model_id, str(folder))
        client().finalize_logged_model(model_id, "READY")
        version = client().create_model_version(name, f"models:/{model_id}", run.id, tags, model_id=model_id)
        (folder / IDENTITY).write_text(json.dumps({"name": name, "version": str(version.version)}))
        client().log_model_artifact(model_id, str(folder / IDENTITY))
    share_graphs()
    return str(version.version)


def _holds_bundle(version: ModelVersion) -> bool:
    """A run is asked first, since the files of other people's models may be far away."""
    if run := Run.find(version.run_id or ""):
        return "mavidh.version" in run.tags and run.has(f"{BUNDLE}/{MANIFEST}")
    with suppress(Exception):  # each kind of artifact store has errors of its own
        location = client().get_model_version_download_uri(version.name, version.version)
        files = get_artifact_repository(location, client().tracking_uri)
        listed = (file.path for folder in (None, "artifacts") for file in files.list_artifacts(folder))
        return any(path in (MANIFEST, f"artifacts/{BUNDLE}") for path in listed)
    return False
