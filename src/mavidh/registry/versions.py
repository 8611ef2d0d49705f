"""Versions of the pipeline and of its segmenter in the MLflow model registry."""

import json
import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from mlflow.entities import LoggedModelOutput, Metric
from mlflow.entities.model_registry import ModelVersion, RegisteredModel
from mlflow.exceptions import MlflowException
from mlflow.models import Model
from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository

from mavidh.inference.bundle import MANIFEST, open_bundle, sha256
from mavidh.inference.lungs import SEGMENTER
from mavidh.registry.packaging import save_pipeline, save_segmenter
from mavidh.serving.locate import BUNDLE, IDENTITY, is_missing
from mavidh.tracking.descriptions import links, model_page, run_page
from mavidh.tracking.headlines import headlines
from mavidh.tracking.provenance import VERSION
from mavidh.tracking.runs import Run
from mavidh.tracking.shared_graphs import share_graphs
from mavidh.tracking.store import NOTE, client, write_shared

CANDIDATE = "candidate"
#: Tags of a version.
SEGMENTER_VERSION, CHECKSUM = "segmenter_version", "checksum"
HELPER_SUFFIXES = ("-segmenter", "-history")
_PIPELINE_NOTE = (
    "Scores the severity of a chest X-ray, from the file to the answer. The alias `candidate` is the newest"
    " version, and `champion` the one that is served. For research: this is not a medical device."
)
_SEGMENTER_NOTE = (
    "Finds the lungs. It takes an equalised square film from 0 to 1, and gives each pixel's log-odds."
)
_LONGEST_NOTE = 5000  # characters, in MLflow's database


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


def history_model(name: str) -> str:
    return f"{name}-history"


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
    history = model_page(history_model(name))
    ensure_model(name, f"{_PIPELINE_NOTE}\n\n" + links({"Promotions, with the gate's tables": history}))
    pages = {"Run": run_page(run), "Promotions": history}
    if SEGMENTER_VERSION in tags:
        pages["Segmenter's version"] = model_page(f"{name}-segmenter", tags[SEGMENTER_VERSION])
    note = f"{run.tags.get(NOTE, '')}\n\n{links(pages)}".lstrip()
    version = _create_version(run, name, lambda *to: save_pipeline(bundle, *to), tags, note)
    write_shared(client().set_registered_model_alias, name, CANDIDATE, version)
    return client().get_model_version(name, version)


def register_segmenter(run: Run, graph: Path, pipeline_name: str) -> str:
    """The version that holds these weights, made if there is none."""
    name, digest = f"{pipeline_name}-segmenter", sha256(graph)
    for version in client().search_model_versions(f"tags.sha256 = '{digest}'"):
        if version.name == name:
            return str(version.version)
    ensure_model(name, _SEGMENTER_NOTE)
    dice = run.logged_metrics.get("segmenter/test_dice")
    note = (f"Its Dice on unseen patients is {dice:.3f}. " if dice else "") + links({"Run": run_page(run)})
    return _create_version(run, name, lambda *to: save_segmenter(graph, *to), {"sha256": digest}, note)


def _create_version(
    run: Run, name: str, save: Callable[[Path, Model], None], tags: dict[str, str], note: str
) -> str:
    experiment = client().get_run(run.id).info.experiment_id
    model_id = client().create_logged_model(experiment, name.replace(".", "-"), run.id).model_id
    with TemporaryDirectory() as scratch:
        folder = Path(scratch, "model")
        save(folder, Model(run_id=run.id, model_id=model_id))
        client().log_model_artifacts(model_id, str(folder))
        client().finalize_logged_model(model_id, "READY")
        version = client().create_model_version(
            name, f"models:/{model_id}", run.id, tags, description=note[:_LONGEST_NOTE], model_id=model_id
        )
        (folder / IDENTITY).write_text(json.dumps({"name": name, "version": str(version.version)}))
        client().log_model_artifact(model_id, str(folder / IDENTITY))
    _link(run, model_id, version)
    share_graphs()
    return str(version.version)


def _link(run: Run, model_id: str, version: ModelVersion) -> None:
    """What `mlflow.log_model` and `register_model` would record, and the UI's pages of a model read."""
    registered = [{"name": version.name, "version": version.version}]
    client().set_logged_model_tags(
        model_id, {"mlflow.modelVersions": json.dumps(registered), NOTE: version.description or ""}
    )
    if client().get_run(run.id).info.lifecycle_stage != "active":
        return  # a run in the bin takes nothing more
    client().log_outputs(run.id, [LoggedModelOutput(model_id, 0)])
    # With its own time and step, a point is not added to the run again.
    points = (client().get_metric_history(run.id, name)[-1] for name in headlines(run.logged_metrics))
    client().log_batch(
        run.id, [Metric(each.key, each.value, each.timestamp, each.step, model_id) for each in points]
    )


def _holds_bundle(version: ModelVersion) -> bool:
    """A run is asked first, since the files of other people's models may be far away."""
    if run := Run.find(version.run_id or ""):
        return VERSION in run.tags and run.has(f"{BUNDLE}/{MANIFEST}")
    with suppress(Exception):  # each kind of artifact store has errors of its own
        location = client().get_model_version_download_uri(version.name, version.version)
        files = get_artifact_repository(location, client().tracking_uri)
        listed = (file.path for folder in (None, "artifacts") for file in files.list_artifacts(folder))
        return any(path in (MANIFEST, f"artifacts/{BUNDLE}") for path in listed)
    return False
