"""The script that MLflow stores with a model and runs to load it, in place of a pickle."""

from mlflow.models import set_model

from mavidh.serving.model import SeverityModel

set_model(SeverityModel())
