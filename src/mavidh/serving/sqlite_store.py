"""All the SQL that touches MLflow's own tables, for what its API cannot do, or does too slowly.

It applies only to a project's SQLite store. Importing this module does not import MLflow.
"""

import os
import sqlite3
from contextlib import closing
from pathlib import Path
from urllib.parse import unquote, urlsplit

from mavidh.project import ARTIFACTS

_PATH_COLUMNS = (
    ("experiments", "artifact_location"),
    ("runs", "artifact_uri"),
    ("logged_models", "artifact_location"),
    ("model_versions", "storage_location"),
    ("model_versions", "source"),
)
_VERSION_LOCATION = """
    SELECT storage_location FROM model_versions WHERE name = :name AND current_stage != 'Deleted_Internal'
    AND version = coalesce(
        :version, (SELECT version FROM registered_model_aliases WHERE name = :name AND alias = :alias))"""
_RUN_LOCATION = "SELECT artifact_uri || '/' || :artifact FROM runs WHERE run_uuid = :run"


def create_database(database: Path) -> None:
    """Create an empty store, unless there is one. It appears whole or not at all."""
    if database.exists() and database.stat().st_size:
        return
    from filelock import FileLock
    from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore

    partial = database.with_name(f"{database.name}.partial")
    with FileLock(f"{database}.lock"):
        if database.exists() and database.stat().st_size:
            return
        partial.unlink(missing_ok=True)
        # MLflow's many migrations run in memory, where they do not wait for the disk.
        empty = SqlAlchemyStore("sqlite:///:memory:", ARTIFACTS).engine.raw_connection()
        with closing(empty), closing(sqlite3.connect(partial)) as copy, copy:
            empty.driver_connection.backup(copy)
            default = (database.parent / ARTIFACTS / "0").as_uri()
            copy.execute("UPDATE experiments SET artifact_location = ?", (default,))
        relocate_artifacts(partial)
        partial.replace(database)


def relocate_artifacts(database: Path) -> None:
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
                for table, column in _PATH_COLUMNS:
                    connection.execute(
                        f"UPDATE {table} SET {column} = :new || substr({column}, length(:old) + 1)"
                        f" WHERE substr({column}, 1, length(:old)) = :old",
                        {"old": f"{old}/", "new": f"{here.as_uri()}/"},
                    )
        connection.execute("DELETE FROM mavidh_artifacts")
        connection.execute("INSERT INTO mavidh_artifacts VALUES (?)", (str(here),))


def version_folder(database: Path, *, name: str, version: str | None, alias: str | None) -> Path | None:
    """The folder of a registered version, by its number or else its alias. None means: ask MLflow."""
    return _folder(database, _VERSION_LOCATION, {"name": name, "version": version, "alias": alias})


def run_folder(database: Path, run_id: str, artifact: str) -> Path | None:
    """A folder among a run's artifacts. None means: ask MLflow."""
    return _folder(database, _RUN_LOCATION, {"run": run_id, "artifact": artifact})


def _folder(database: Path, query: str, parameters: dict[str, str | None]) -> Path | None:
    try:
        relocate_artifacts(database)
        with closing(sqlite3.connect(f"{database.as_uri()}?mode=ro", uri=True, timeout=30)) as connection:
            (location,) = connection.execute(query, parameters).fetchone() or ("",)
    except sqlite3.Error:  # MLflow will say what is wrong, or knows a newer schema
        return None
    folder = Path(unquote(urlsplit(location or "").path))
    return folder if folder.is_relative_to(database.parent) and folder.is_dir() else None
