"""`mavidh serve`."""

import os
import socket
import sys
import time

import mavidh
from mavidh.cli.main import Parser
from mavidh.errors import MavidhError


def main(command: str, arguments: list[str]) -> int:
    parser = Parser("mavidh serve", description="Run MLflow's scoring server, and follow the model's alias.")
    parser.add_argument("--model", "-m", default=mavidh.CHAMPION, help="a name or URI; default: %(default)s")
    parser.add_argument("--host", default="127.0.0.1", help="default: %(default)s, this machine alone")
    parser.add_argument("--port", "-p", type=int, default=5001, help="default: %(default)s")
    parser.add_argument("--max-body", type=float, default=100, metavar="MB", help="default: %(default)s")
    parser.add_argument("--wait", action="store_true", help="if the model cannot be loaded yet, keep trying")
    options = parser.parse_args(arguments)
    if not 0 < options.max_body < float("inf"):
        parser.error("--max-body must be above 0")
    # By default MLflow retries for minutes, during which a registry that is back would go unnoticed.
    os.environ.setdefault("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "0")
    os.environ.setdefault("MLFLOW_HTTP_REQUEST_TIMEOUT", "5")

    from mavidh.serving.follower import Follower
    from mavidh.serving.locate import as_uri
    from mavidh.serving.server import serve

    follower = Follower(as_uri(options.model), _log)
    if options.wait:
        follower.wait()
    else:
        follower.refresh()
    family = socket.AF_INET6 if ":" in options.host else socket.AF_INET
    try:
        listener = socket.create_server((options.host, options.port), family=family)
    except (OSError, OverflowError) as error:
        raise MavidhError(f"Cannot listen on {options.host}, port {options.port}: {error}") from error
    # Without this, a reply on a connection that is kept alive waits 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    host = f"[{options.host}]" if family == socket.AF_INET6 else options.host
    _log(f"Listening at http://{host}:{listener.getsockname()[1]}/invocations")
    serve(follower, listener, max_bytes=int(options.max_body * 1e6))
    return 0


def _log(message: str) -> None:
    print(time.strftime("%Y-%m-%d %H:%M:%S"), message, file=sys.stderr, flush=True)
