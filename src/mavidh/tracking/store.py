"""The one MLflow store that every command uses."""

from functools import cache
from pathlib import Path

from filelock import FileLock
from mlflow import MlflowClient
from mlflow.exceptions import MlflowException

from mavidh.errors import MavidhError
from mavidh.project import local_database, store_uri


def client() -> MlflowClient:
    return _open(store_uri(), local_database())


@cache
def _open(uri: str, database: Path | None) -> MlflowClient:
    if database is None:
        return MlflowClient(uri, uri)
    with FileLock(f"{database}.lock"):  # processes that create the tables together crash
        opened = MlflowClient(uri, uri)
        opened.search_registered_models(max_results=1)
    return opened


def experiment_id(name: str) -> str:
    """The experiment of that name, made if need be."""
    if (experiment := client().get_experiment_by_name(name)) is None:
        database = local_database()
        # MLflow's default is relative to the working folder, which need not be the project's root.
        artifacts = (database.parent / "mlruns" / name).as_uri() if database else None
        try:
            return client().create_experiment(name, artifacts)
        except MlflowException:  # a parallel job was first, or the next line fails too
            if (experiment := client().get_experiment_by_name(name)) is None:
                raise
    if experiment.lifecycle_stage == "deleted":
        raise MavidhError(f"The MLflow experiment {name} was deleted: restore it, or set another `name=`.")
    return experiment.experiment_id
