"""Score COVID-19 severity from a chest X-ray. For research: this is not a medical device."""

import os
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from collections.abc import Iterable

    import pandas as pd

    from mavidh.inference.answer import Answer
    from mavidh.inference.pipeline import Pipeline

__version__ = "0.2.0"

CHAMPION = "models:/mavidh@champion"

# Patient data is near, and these libraries read their switches when they are imported.
os.environ.update(
    MLFLOW_DISABLE_TELEMETRY="true",
    DVC_NO_ANALYTICS="1",
    ORT_DISABLE_TELEMETRY="1",
    HF_HUB_DISABLE_TELEMETRY="1",
)


def load(uri: str | os.PathLike[str] = CHAMPION) -> Pipeline:
    """The champion of a name, or the model at `models:/mavidh/3`, `runs:/RUN_ID`, an alias or a folder.

    An exported model is named by its `FILE.zip`, or by `hf://OWNER/NAME`.
    """
    from mavidh.serving.locate import load_pipeline

    return load_pipeline(os.fspath(uri))


def to_frame(answers: Iterable[Answer]) -> pd.DataFrame:
    """A row for each answer, with the columns that `mavidh score` writes. It takes `score_many`'s result."""
    from mavidh.inference.frame import answers_frame

    return answers_frame(answers)
