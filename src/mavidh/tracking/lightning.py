"""Lightning's metrics, sent to a run that somebody else starts and ends."""

from collections.abc import Mapping
from typing import Any

from pytorch_lightning.loggers import Logger
from pytorch_lightning.utilities import rank_zero_only

from mavidh.tracking.runs import Run


class EpochLogger(Logger):
    """Steps are epochs. Lightning's own MLflow logger would end the run along with `fit`."""

    def __init__(self, run: Run):
        super().__init__()
        self._run = run

    @property
    def name(self) -> str:
        return "mlflow"

    @property
    def version(self) -> str:
        return self._run.id

    @rank_zero_only
    def log_metrics(self, metrics: Mapping[str, float], step: int | None = None) -> None:
        figures = {name: value for name, value in metrics.items() if name != "epoch"}
        self._run.log_metrics(figures, step=int(metrics["epoch"]) + 1)

    def log_hyperparams(self, params: Any, *args: Any, **kwargs: Any) -> None:
        """The run already holds the whole config."""
