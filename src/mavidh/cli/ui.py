"""`mavidh ui`."""

import os
import socket
import sys
from contextlib import suppress
from importlib import import_module

import click

from mavidh.errors import MavidhError
from mavidh.project import ARTIFACTS, UI_HOST, UI_PORT, UI_PORT_FILE, local_database, project_root, store_uri


@click.command()  # noqa: RET503
@click.option("--port", type=int, default=UI_PORT)
def ui(port: int) -> int:
    """Show the store in MLflow's UI, to this machine only."""
    from mavidh.tracking.views import first_page, server_address

    if address := server_address():
        print(f"The store is a server, which has a UI of its own: {address}{first_page()}")
        return 0
    import_module("flask")  # mlflow-skinny has no server
    try:
        socket.create_server((UI_HOST, port)).close()
    except (OSError, OverflowError) as error:
        raise MavidhError(f"Cannot listen on port {port}: {error}. Choose another with --port.") from error
    page = first_page()
    with suppress(OSError):  # it only serves the links that sweeps print
        (project_root() / UI_PORT_FILE).write_text(str(port))
    folder = database.parent if (database := local_database()) else project_root()
    settings = {
        "MLFLOW_BACKEND_STORE_URI": store_uri(),  # not an argument, which other users could read
        "MLFLOW_DEFAULT_ARTIFACT_ROOT": (folder / ARTIFACTS).as_uri(),
        "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",  # with one worker: 2 processes in place of 16
        "MLFLOW_ENABLE_AI_GATEWAY": "false",
        "MLFLOW_LOGGING_LEVEL": "ERROR",
        "PYTHONWARNINGS": "ignore",
    }
    options = ["--host", UI_HOST, "--port", str(port), "--workers", "1", "--no-serve-artifacts"]
    print(f"Starting the UI, which Ctrl-C stops: http://{UI_HOST}:{port}{page}", flush=True)
    server = [sys.executable, "-m", "mlflow", "server", *options, "--uvicorn-opts", "--log-level warning"]
    os.execve(sys.executable, server, os.environ | settings)
