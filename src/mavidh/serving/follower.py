"""A model that stands for whichever version a URI names at the moment."""

import time
from collections.abc import Callable
from typing import Any

import pandas as pd
from mlflow.exceptions import MlflowException

from mavidh.errors import MavidhError, redact
from mavidh.serving.connection import client
from mavidh.serving.locate import CHAMPION, REGISTERED, is_missing, load_pipeline, no_champion, require_store
from mavidh.serving.model import SeverityModel

POLL_SECONDS = 1
RETRY_SECONDS = 4
_LOG_EVERY = 15  # failures in a row


class Follower:
    """Versions run on the installed package's code, never on that packed with them, so any can follow any."""

    def __init__(self, uri: str, log: Callable[[str], None]):
        self._uri, self._log = uri, log
        self._registered = REGISTERED.fullmatch(uri)
        self._model: SeverityModel | None = None
        self._loaded: tuple[str, int] | None = None
        self._failures = 0  # in a row

    def predict(self, model_input: pd.DataFrame, params: Any = None) -> Any:
        assert self._model
        return self._model.predict(None, model_input)  # a request ends on the version that it began with

    def refresh(self) -> None:
        """The old version answers until the new one has loaded, and passed its known answer."""
        if (wanted := self._resolve()) != self._loaded:
            model = SeverityModel()
            model.pipeline = load_pipeline(wanted[0])
            self._model, self._loaded = model, wanted
            self._log(f"Serving {model.pipeline.label}")
        elif self._failures:
            self._log("All is well again")
        self._failures = 0

    def wait(self) -> None:
        while not self._model:
            self._poll()

    def follow(self) -> None:
        while self._registered and self._registered["alias"]:
            self._poll()

    def _poll(self) -> None:
        try:
            self.refresh()
        except Exception as error:  # whatever it is, the server must go on, and go on following
            if self._failures % _LOG_EVERY == 0:
                state = f"Still serving {self._model.pipeline.label}" if self._model else "Waiting"
                self._log(redact(f"{state}: {error}"))
            self._failures += 1
        time.sleep(RETRY_SECONDS if self._failures else POLL_SECONDS)

    def _resolve(self) -> tuple[str, int]:
        """With the version's date, since the numbers start again when a model is deleted and made anew."""
        if not (self._registered and self._registered["alias"]):
            return self._uri, 0
        name, alias = self._registered["name"], self._registered["alias"]
        require_store(self._uri)
        try:
            version = client().get_model_version_by_alias(name, alias)
        except MlflowException as error:
            if not is_missing(error):
                raise MavidhError(f"The registry does not answer: {error}") from error
            raise no_champion(name) if alias == CHAMPION else MavidhError(str(error)) from error
        return f"models:/{name}/{version.version}", version.creation_timestamp
