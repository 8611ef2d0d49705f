"""Where the project's store lies."""

import os
from pathlib import Path

DATABASE = "mlflow.db"


def project_root() -> Path:
    """The nearest folder, from here upwards, that has a store or is a checkout; otherwise this one."""
    # Queued and temporary DVC experiments run in a copy, but belong to the real project.
    here = Path(os.environ.get("DVC_ROOT") or Path.cwd()).resolve()
    marked = (
        each for each in (here, *here.parents) if any((each / m).exists() for m in (DATABASE, "dvc.yaml"))
    )
    return next(marked, here)


def local_database() -> Path | None:
    """The project's own database, unless `MLFLOW_TRACKING_URI` names another store."""
    database = project_root() / DATABASE
    return database if store_uri() == f"sqlite:///{database}" else None


def store_uri() -> str:
    return os.environ.get("MLFLOW_TRACKING_URI") or f"sqlite:///{project_root() / DATABASE}"
