"""Opening the one MLflow store that every command uses. Importing this module imports MLflow."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, lru_cache
from pathlib import Path

import mlflow
import sqlalchemy
from mlflow import MlflowClient
from mlflow.environment_variables import MLFLOW_HTTP_REQUEST_MAX_RETRIES, MLFLOW_HTTP_REQUEST_TIMEOUT
from mlflow.tracking._tracking_service.utils import _artifact_repos_cache

from mavidh.errors import MavidhError
from mavidh.project import local_database, store_uri
from mavidh.serving.sqlite_store import create_database, relocate_artifacts

# MLflow's retries last minutes. They suit a training run that loses its server, but not a mistyped address.
_FIRST_CONTACT = {"MLFLOW_HTTP_REQUEST_MAX_RETRIES": "1", "MLFLOW_HTTP_REQUEST_TIMEOUT": "15"}


def client() -> MlflowClient:
    uri = store_uri()
    if mlflow.get_tracking_uri() != uri:
        # Parts of MLflow ignore their client's store, and would create another in the working folder.
        with _environment({}):  # the call also sets MLFLOW_TRACKING_URI, which is the user's to set
            mlflow.set_tracking_uri(uri)
    _forget_other_stores(uri)
    return _open(uri, local_database())


def reconnect() -> None:
    """Drop MLflow's open connections to a SQLite store. They go on reading a file that has been replaced."""
    opened = client()
    for service in (opened._tracking_client, opened._get_registry_client()):
        service.store.engine.dispose()


def retry_environment() -> dict[str, str]:
    """Environment variables that give child processes MLflow's usual retries on their first contact.

    This process has reached the store, so a child that cannot has met an outage and not a mistyped address.
    """
    settings = (MLFLOW_HTTP_REQUEST_MAX_RETRIES, MLFLOW_HTTP_REQUEST_TIMEOUT)
    return {setting.name: str(setting.get()) for setting in settings}


@lru_cache(maxsize=1)
def _forget_other_stores(uri: str) -> None:
    """Runs whenever the store changes. MLflow's own address cannot tell: by default it follows the folder."""
    _artifact_repos_cache.clear()  # it goes by run id, which a copy of a store shares with the original


@cache
def _open(uri: str, database: Path | None) -> MlflowClient:
    try:
        if database:
            create_database(database)
            relocate_artifacts(database)
        elif re.match("postgresql|mysql|mssql", uri):
            sqlalchemy.create_engine(uri, poolclass=sqlalchemy.NullPool).connect().close()
        with _environment(_FIRST_CONTACT):
            opened = MlflowClient(uri, uri)
            opened.search_registered_models(max_results=1)
    except Exception as error:  # each kind of store, and each driver, has errors of its own
        raise MavidhError(f"Cannot open the MLflow store {database or uri}: {_reason(error)}") from None
    return opened


def _reason(error: BaseException) -> str:
    if re.search("UNAUTHENTICATED|PERMISSION_DENIED|error code 40[13]", str(error)):
        return "it refused the credentials. Check MLFLOW_TRACKING_USERNAME and MLFLOW_TRACKING_PASSWORD."
    cause: BaseException | None = error
    while cause:  # several libraries wrap the operating system's error, which is the clearest
        if isinstance(cause, OSError) and cause.strerror:
            return f"{cause.strerror}."
        cause = cause.__cause__ or cause.__context__
    return " ".join(str(error).partition("Response body")[0].split())


@contextmanager
def _environment(defaults: dict[str, str]) -> Iterator[None]:
    """With `defaults` for the block, and afterwards as it was before."""
    before = dict(os.environ)
    os.environ.update(defaults | before)
    try:
        yield
    finally:
        for name in os.environ.keys() - before.keys():
            del os.environ[name]
        os.environ.update(before)
