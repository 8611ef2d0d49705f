"""Where the project's store lies."""

import os
from pathlib import Path
from urllib.parse import quote, unquote

DATABASE = "mlflow.db"
ARTIFACTS = "mlruns"  # beside the database
UI_HOST, UI_PORT = "127.0.0.1", 5000
UI_PORT_FILE = "outputs/ui-port"  # the port that `mavidh ui` last used
_SQLITE = "sqlite:///"


def project_root() -> Path:
    """The nearest folder, from here upwards, that has a store or is a checkout; otherwise this one."""
    # Queued and temporary DVC experiments run in a copy, but belong to the real project.
    here = Path(os.environ.get("DVC_ROOT") or Path.cwd()).resolve()
    markers = (DATABASE, "dvc.yaml")
    marked = (folder for folder in (here, *here.parents) if any((folder / name).exists() for name in markers))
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
