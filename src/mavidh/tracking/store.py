"""The store's experiments, and writes that parallel jobs may both make."""

from collections.abc import Callable
from contextlib import suppress

from mlflow.exceptions import MlflowException

from mavidh.errors import MavidhError
from mavidh.project import ARTIFACTS, local_database
from mavidh.serving.connection import client

NOTE = "mlflow.note.content"  # the tag that holds a description
# Without this in its address, a new browser starts on the pages for language models.
WORKFLOW = "workflowType=machine_learning"
# Without it, MLflow's UI opens an experiment on its pages for language models, which show no runs.
_KIND = {"mlflow.experimentKind": "custom_model_development"}
_HOLDS = {
    "-segmenter": "Each run trains a lung segmenter, and has its learning curves and sample masks.",
    "-network": "Each run fine-tunes a network that rates lungs, and has its learning curves.",
    "": "Each run fits or evaluates a severity model for chest X-rays. Its description leads to its card.",
}


def write_shared(write: Callable[..., object], *arguments: object, rows: int = 1) -> None:
    """MLflow looks a row up and then adds it, and fails if a parallel job has added it in between.

    Each such failure leaves one of the write's `rows` fewer to add.
    """
    for _ in range(rows):
        with suppress(MlflowException):
            write(*arguments)
            return
    write(*arguments)


def experiment_id(name: str) -> str:
    """The experiment of that name, made if need be."""
    if (experiment := client().get_experiment_by_name(name)) is None:
        database = local_database()
        # MLflow's default is relative to the working folder, which need not be the project's root.
        artifacts = (database.parent / ARTIFACTS / name).as_uri() if database else None
        note = next(text for ending, text in _HOLDS.items() if name.endswith(ending))
        try:
            return client().create_experiment(name, artifacts, _KIND | {NOTE: note})
        except MlflowException:  # a parallel job may have created it first
            if (experiment := client().get_experiment_by_name(name)) is None:
                raise
    if experiment.lifecycle_stage == "deleted":
        raise MavidhError(f"The MLflow experiment {name} was deleted: restore it, or set another `name=`.")
    return experiment.experiment_id
