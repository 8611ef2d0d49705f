"""`mavidh serve`."""

import os
import socket
import sys
import time
from typing import NoReturn

import click

import mavidh
from mavidh.errors import MavidhError
from mavidh.serving.server.allocator import return_freed_memory


def _positive(ctx: click.Context, option: click.Parameter, value: float) -> float:
    if not 0 < value < float("inf"):  # Click's ranges let NaN through
        raise click.UsageError(f"{option.opts[0]} must be above 0")
    return value


@click.command()
@click.option("--model", "-m", default=mavidh.CHAMPION, help="a name or URI")
@click.option("--host", default="127.0.0.1", help="the default is open to this machine alone")
@click.option("--port", "-p", type=int, default=5001)
@click.option("--max-body", default=100.0, metavar="MB", callback=_positive, help="of one request")
@click.option("--max-queue", default=64, callback=_positive, help="requests waiting or being scored")
@click.option("--upload-timeout", default=60.0, metavar="SECONDS", callback=_positive, help="to send a body")
@click.option(
    "--timeout", default=60.0, metavar="SECONDS", callback=_positive, help="from then to its answer"
)
@click.option("--wait", is_flag=True, help="if the model cannot be loaded yet, listen and keep trying")
def serve(
    model: str,
    host: str,
    port: int,
    max_body: float,
    max_queue: int,
    upload_timeout: float,
    timeout: float,
    wait: bool,
) -> NoReturn:
    """Score films over HTTP, and follow the model's alias."""
    # By default MLflow retries for minutes, during which a registry that is back would go unnoticed.
    os.environ.setdefault("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "0")
    os.environ.setdefault("MLFLOW_HTTP_REQUEST_TIMEOUT", "5")
    return_freed_memory()

    from mavidh.serving.follower import Follower
    from mavidh.serving.locate import as_uri
    from mavidh.serving.server.limits import Limits
    from mavidh.serving.server.run import serve as run_server

    follower = Follower(as_uri(model), _log)
    if not wait:
        follower.refresh()
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except (OSError, OverflowError) as error:
        raise MavidhError(f"Cannot listen on {host}, port {port}: {error}") from error
    # Without this, a reply on a connection that is kept alive waits 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    shown = f"[{host}]" if family == socket.AF_INET6 else host
    _log(f"Listening at http://{shown}:{listener.getsockname()[1]}/score")
    run_server(follower, listener, Limits(int(max_body * 1e6), max_queue, upload_timeout, timeout), _log)
    _log("Stopped")
    os._exit(0)  # Python would wait for any film that a thread is still on, though its client has gone


def _log(message: str) -> None:
    # One write, so that the lines of two threads cannot mix.
    print(f"{time.strftime('%Y-%m-%d %H:%M:%S')} {message}\n", end="", file=sys.stderr, flush=True)
