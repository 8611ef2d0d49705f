"""`mavidh serve`."""

import os
import socket
import sys
import time

import click

import mavidh
from mavidh.errors import MavidhError


@click.command()
@click.option("--model", "-m", default=mavidh.CHAMPION, help="a name or URI")
@click.option("--host", default="127.0.0.1", help="the default is open to this machine alone")
@click.option("--port", "-p", type=int, default=5001)
@click.option("--max-body", type=float, default=100, metavar="MB")
@click.option("--wait", is_flag=True, help="if the model cannot be loaded yet, keep trying")
def serve(model: str, host: str, port: int, max_body: float, wait: bool) -> int:
    """Run MLflow's scoring server, and follow the model's alias."""
    if not 0 < max_body < float("inf"):
        raise click.UsageError("--max-body must be above 0")
    # By default MLflow retries for minutes, during which a registry that is back would go unnoticed.
    os.environ.setdefault("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "0")
    os.environ.setdefault("MLFLOW_HTTP_REQUEST_TIMEOUT", "5")

    from mavidh.serving.follower import Follower
    from mavidh.serving.locate import as_uri
    from mavidh.serving.server import serve as run_server

    follower = Follower(as_uri(model), _log)
    if wait:
        follower.wait()
    else:
        follower.refresh()
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except (OSError, OverflowError) as error:
        raise MavidhError(f"Cannot listen on {host}, port {port}: {error}") from error
    # Without this, a reply on a connection that is kept alive waits 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    shown = f"[{host}]" if family == socket.AF_INET6 else host
    _log(f"Listening at http://{shown}:{listener.getsockname()[1]}/invocations")
    run_server(follower, listener, max_bytes=int(max_body * 1e6))
    return 0


def _log(message: str) -> None:
    print(time.strftime("%Y-%m-%d %H:%M:%S"), message, file=sys.stderr, flush=True)
