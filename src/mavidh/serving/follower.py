"""Keeping loaded whichever version a URI names at the moment."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from mlflow.exceptions import MlflowException

from mavidh.errors import MavidhError, redact
from mavidh.inference.pipeline import Pipeline
from mavidh.project import local_database
from mavidh.serving.connection import client, reconnect
from mavidh.serving.locate import CHAMPION, REGISTERED, is_missing, load_pipeline, no_champion, require_store

POLL_SECONDS = 1
RETRY_SECONDS = 4
_LOG_EVERY = 15  # failures in a row
_REST, _LONGEST_REST_SECONDS = 20, 300  # after a failed load, for this many times as long as it took


class _Broken(NamedTuple):
    version: tuple[str, int]
    error: Exception
    until: float


class Follower:
    """Versions run on the installed package's code, never on that packed with them, so any can follow any."""

    def __init__(self, uri: str, log: Callable[[str], None]):
        self._uri, self._log = uri, log
        registered = REGISTERED.fullmatch(uri)
        self._alias = registered.group("name", "alias") if registered and registered["alias"] else None
        self.pipeline: Pipeline | None = None
        self.failures = 0  # in a row
        self._loaded: tuple[str, int] | None = None
        self._broken: _Broken | None = None
        self._database: Path | None = None
        self._inode = 0

    def refresh(self) -> None:
        """The old version answers until the new one has loaded, and passed its known answer."""
        if (wanted := self._resolve()) != self._loaded:
            pipeline = self._load(wanted)
            self._check_database()  # it may have gone while the version was being found
            self.pipeline, self._loaded = pipeline, wanted
            self._log(f"Serving {pipeline.label}")
        elif self.failures:
            self._log("All is well again")
        self.failures = 0

    def follow(self) -> None:
        """Until a model has loaded, and for an alias for ever."""
        while self._alias or not self.pipeline:
            try:
                self.refresh()
            except Exception as error:  # whatever it is, the server must go on, and go on following
                if self.failures % _LOG_EVERY == 0:
                    state = f"Still serving {self.pipeline.label}" if self.pipeline else "Waiting"
                    self._log(redact(f"{state}: {error}"))
                self.failures += 1
            time.sleep(RETRY_SECONDS if self.failures else POLL_SECONDS)

    def _load(self, wanted: tuple[str, int]) -> Pipeline:
        """Trying a broken version again takes the cores that are serving, so it gets little of their time."""
        started = time.monotonic()
        if self.pipeline and self._broken and self._broken.version == wanted and started < self._broken.until:
            raise self._broken.error.with_traceback(None)
        try:
            return load_pipeline(wanted[0])
        except Exception as error:
            rest = min(_REST * (time.monotonic() - started), _LONGEST_REST_SECONDS)
            self._broken = _Broken(wanted, error, until=started + rest)
            raise

    def _resolve(self) -> tuple[str, int]:
        """With the version's date, since the numbers start again when a model is deleted and made anew."""
        if not self._alias:
            return self._uri, 0
        name, alias = self._alias
        self._check_database()
        require_store(self._uri)
        if self._database:
            reconnect()
        try:
            version = client().get_model_version_by_alias(name, alias)
        except MlflowException as error:
            if not is_missing(error):
                raise MavidhError(f"The registry does not answer: {error}") from error
            raise no_champion(name) if alias == CHAMPION else MavidhError(str(error)) from error
        return f"models:/{name}/{version.version}", version.creation_timestamp

    def _check_database(self) -> None:
        """Keep to the first SQLite store that was found. With it gone, the search finds a parent folder's."""
        database = local_database()
        if self._database and not self._database.is_file():
            raise MavidhError(f"The store {self._database} is gone")
        if self._database and database != self._database:
            raise MavidhError(f"{database} now hides the store {self._database}: restart to follow it")
        if (
            self._alias
            and database
            and database.is_file()
            and (inode := database.stat().st_ino) != self._inode
        ):
            self._log(f"The store {database} was replaced" if self._database else f"Following {database}")
            self._database, self._inode = database, inode
