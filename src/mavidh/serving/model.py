"""The MLflow model: base64 files in, one record an image out."""

import binascii
from pathlib import Path
from threading import Semaphore
from typing import Any

import pandas as pd
import pybase64  # the standard library takes 2 ms a film
from mlflow.pyfunc import PythonModel

from mavidh.inference.answer import Answer
from mavidh.inference.threads import cores, map_ahead
from mavidh.serving.locate import BUNDLE, open_folder
from mavidh.serving.signature import IDENTITY_FIELDS

MAX_IMAGES = 64
# The server gives each request a thread. More films at once than cores would only take more memory.
_SCORING_SLOTS = Semaphore(cores())


class SeverityModel(PythonModel):
    _skip_type_hint_validation = True  # the signature describes the table; hints cannot

    def load_context(self, context: Any) -> None:
        self.pipeline = open_folder(Path(context.artifacts[BUNDLE]).parents[1])

    def predict(self, context: Any, model_input: pd.DataFrame, params: Any = None) -> pd.DataFrame:
        images = model_input["image"]
        if len(images) > MAX_IMAGES:
            # An exception would reach the client with no message, or with its own images echoed.
            reason = f"the request has {len(images)} images, and the limit is {MAX_IMAGES}"
            answers = [Answer("refused", reason=reason)] * len(images)
        else:
            answers = list(map_ahead(self._answer, images))
        identity = {field: getattr(self.pipeline, name) for field, name in IDENTITY_FIELDS.items()}
        records = [answer.record() | identity for answer in answers]
        # A float column would turn null into NaN, which is not JSON.
        return pd.DataFrame(records, dtype=object)

    def _answer(self, image: Any) -> Answer:
        if not isinstance(image, str):
            return Answer("refused", reason="the record has no image")
        try:
            content = pybase64.b64decode("".join(image.split()), validate=True)
        except binascii.Error, ValueError:
            return Answer("refused", reason="the image is not the base64 of a file")
        with _SCORING_SLOTS:
            return self.pipeline.score(content)
