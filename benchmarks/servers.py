"""Starting a model server on loopback, and posting to it."""

import base64
import json
import os
import signal
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from http.client import HTTPConnection
from typing import Any

import psutil

from benchmarks.scoring import MAVIDH

HOST = "127.0.0.1"


@dataclass(frozen=True)
class Server:
    port: int
    process: psutil.Popen

    def memory(self) -> int:
        """Resident bytes now, of its largest process."""
        return max(part.memory_info().rss for part in (self.process, *self.process.children(recursive=True)))


def connect(port: int) -> closing[HTTPConnection]:
    return closing(HTTPConnection(HOST, port, timeout=600))


def post(port: int, path: str, body: bytes) -> tuple[int, Any]:
    """The reply's status and its JSON."""
    kind = "application/json" if path == "/invocations" else "application/octet-stream"
    with connect(port) as connection:
        connection.request("POST", path, body, {"Content-Type": kind})
        reply = connection.getresponse()
        return reply.status, json.load(reply)


def table_of(*files: bytes) -> bytes:
    """A body for /invocations."""
    records = [{"image": base64.b64encode(file).decode()} for file in files]
    return json.dumps({"dataframe_records": records}).encode()


@contextmanager
def started(*command: str, **variables: str) -> Iterator[Server]:
    """Runs `command --port N` with those environment variables, for the block."""
    with socket.create_server((HOST, 0)) as probe:
        port = probe.getsockname()[1]
    process = psutil.Popen(
        [*command, "--port", str(port)],
        env=os.environ | {"PATH": f"{MAVIDH.parent}{os.pathsep}{os.environ['PATH']}"} | variables,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
    try:
        while not _is_ready(port):
            if process.poll() is not None:
                raise SystemExit(f"`{' '.join(command)}` did not start")
            time.sleep(0.5)
        yield Server(port, process)
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)


def _is_ready(port: int) -> bool:
    with suppress(OSError), connect(port) as connection:
        connection.request("GET", "/ping")
        return connection.getresponse().status == 200
    return False
