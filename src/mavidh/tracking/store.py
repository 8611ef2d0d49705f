"""The store's experiments."""

from mlflow.exceptions import MlflowException

from mavidh.errors import MavidhError
from mavidh.project import ARTIFACTS, local_database
from mavidh.serving.connection import client


def experiment_id(name: str) -> str:
    """The experiment of that name, made if need be."""
    if (experiment := client().get_experiment_by_name(name)) is None:
        database = local_database()
        # MLflow's default is relative to the working folder, which need not be the project's root.
        artifacts = (database.parent / ARTIFACTS / name).as_uri() if database else None
        try:
            return client().create_experiment(name, artifacts)
        except MlflowException:  # a parallel job was first, or the next line fails too
            if (experiment := client().get_experiment_by_name(name)) is None:
                raise
    if experiment.lifecycle_stage == "deleted":
        raise MavidhError(f"The MLflow experiment {name} was deleted: restore it, or set another `name=`.")
    return experiment.experiment_id
