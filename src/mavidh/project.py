"""Where the project's store lies."""

import os
import sqlite3
from contextlib import closing
from pathlib import Path
from urllib.parse import quote, unquote

DATABASE = "mlflow.db"
ARTIFACTS = "mlruns"  # beside the database
UI_HOST, UI_PORT = "127.0.0.1", 5000
_SQLITE = "sqlite:///"
_LOCATIONS = (
    ("experiments", "artifact_location"),
    ("runs", "artifact_uri"),
    ("logged_models", "artifact_location"),
    ("model_versions", "storage_location"),
    ("model_versions", "source"),
)


def project_root() -> Path:
    """The nearest folder, from here upwards, that has a store or is a checkout; otherwise this one."""
    # Queued and temporary DVC experiments run in a copy, but belong to the real project.
    here = Path(os.environ.get("DVC_ROOT") or Path.cwd()).resolve()
    marked = (
        each for each in (here, *here.parents) if any((each / m).exists() for m in (DATABASE, "dvc.yaml"))
    )
    return next(marked, here)


def local_database() -> Path | None:
    """The store's SQLite file: the project's own, unless `MLFLOW_TRACKING_URI` names another store."""
    if not (uri := os.environ.get("MLFLOW_TRACKING_URI")):
        return project_root() / DATABASE
    if uri.startswith(_SQLITE) and "?" not in uri:
        return (project_root() / unquote(uri.removeprefix(_SQLITE))).resolve()
    return None


def store_uri() -> str:
    """It may hold a password: show it only through `errors.redact`."""
    database = local_database()
    return _SQLITE + quote(database.as_posix(), safe="/:") if database else os.environ["MLFLOW_TRACKING_URI"]


def follow_move(database: Path) -> None:
    """Point a moved or copied store at the artifacts beside it. MLflow records absolute paths."""
    here = database.parent / ARTIFACTS
    if not os.access(database, os.W_OK):
        return
    with closing(sqlite3.connect(database, timeout=60)) as connection, connection:
        connection.execute("CREATE TABLE IF NOT EXISTS mavidh_artifacts (folder TEXT)")
        recorded = "SELECT folder FROM mavidh_artifacts"
        if connection.execute(recorded).fetchall() == [(str(here),)]:
            return
        connection.execute("BEGIN IMMEDIATE")  # and read again: a parallel job may have been first
        for (folder,) in connection.execute(recorded).fetchall():
            for old in (Path(folder).as_uri(), folder):
                for table, column in _LOCATIONS:
                    connection.execute(
                        f"UPDATE {table} SET {column} = :new || substr({column}, length(:old) + 1)"
                        f" WHERE substr({column}, 1, length(:old)) = :old",
                        {"old": f"{old}/", "new": f"{here.as_uri()}/"},
                    )
        connection.execute("DELETE FROM mavidh_artifacts")
        connection.execute("INSERT INTO mavidh_artifacts VALUES (?)", (str(here),))
