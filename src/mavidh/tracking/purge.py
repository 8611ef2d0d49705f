"""Purging runs from MLflow's bin."""

import re
from collections.abc import Iterator

from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository

from mavidh.tracking.runs import Run
from mavidh.tracking.store import client

# What mavidh logs. A name that is missing here keeps its run in the bin, and never loses a user's file.
_OWN_ARTIFACT = re.compile(
    r"(config|learnt|run)\.json|([\w-]+/)?report\.html|summary\.md"
    r"|(metrics|as_published|preprocessing|splits|leaderboard|opacity_map|cv/out_of_fold|data/dropped|[\w-]+/scores)\.csv"
    r"|(preprocessing|learning_curves|(best|worst)_overlays|opacity_map|history|importances|tree/tree)\.png"
    r"|[\w-]+/(agreement|ratings|confusion|curves|groups|boxes|scatter|bland_altman)\.png"
    r"|bundle/((screen|segmenter|extractor|scorer)\.onnx|(screen|findings)\.npz|phantom(_mask)?\.png"
    r"|(manifest|known_answer|learnt|reference)\.json)"
)
_OWN_FOLDERS = {"", "bundle", "cv", "data", "tree"}


def purge_run(run_id: str) -> bool:
    """What `mlflow gc` does to a run, unless someone has added a file to it. Says whether it did.

    That command would also purge every deleted experiment and model. Like it, this needs the store's
    database, and not a server in front of it.
    """
    # A cohort's folder is named as its metrics are.
    folders = _OWN_FOLDERS | {name.partition("/")[0] for name in Run(run_id).metrics}
    for path in _artifacts(run_id):
        if not (_OWN_ARTIFACT.fullmatch(path) and path.rpartition("/")[0] in folders):
            return False
    get_artifact_repository(client().get_run(run_id).info.artifact_uri).delete_artifacts()
    client()._tracking_client.store._hard_delete_run(run_id)
    return True


def _artifacts(run_id: str, folder: str | None = None) -> Iterator[str]:
    for found in client().list_artifacts(run_id, folder):
        yield from _artifacts(run_id, found.path) if found.is_dir else [found.path]
