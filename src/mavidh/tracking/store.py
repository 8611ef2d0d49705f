"""The store's experiments, and how long to wait for it."""

from mlflow.environment_variables import MLFLOW_HTTP_REQUEST_MAX_RETRIES, MLFLOW_HTTP_REQUEST_TIMEOUT
from mlflow.exceptions import MlflowException

from mavidh.errors import MavidhError
from mavidh.project import ARTIFACTS, local_database
from mavidh.serving.connection import client

# Without it, MLflow's UI opens an experiment on its pages for language models, which show no runs.
_KIND = {"mlflow.experimentKind": "custom_model_development"}


def experiment_id(name: str) -> str:
    """The experiment of that name, made if need be."""
    if (experiment := client().get_experiment_by_name(name)) is None:
        database = local_database()
        # MLflow's default is relative to the working folder, which need not be the project's root.
        artifacts = (database.parent / ARTIFACTS / name).as_uri() if database else None
        try:
            return client().create_experiment(name, artifacts, _KIND)
        except MlflowException:  # a parallel job was first, or the next line fails too
            if (experiment := client().get_experiment_by_name(name)) is None:
                raise
    if experiment.lifecycle_stage == "deleted":
        raise MavidhError(f"The MLflow experiment {name} was deleted: restore it, or set another `name=`.")
    return experiment.experiment_id


def patience() -> dict[str, str]:
    """Variables for the processes that this one starts, whose first contact would give up within seconds."""
    retries = (MLFLOW_HTTP_REQUEST_MAX_RETRIES, MLFLOW_HTTP_REQUEST_TIMEOUT)
    return {each.name: str(each.get()) for each in retries}
