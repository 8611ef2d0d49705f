import contextlib
import socket
import threading
from dataclasses import dataclass, field
from http.client import HTTPConnection
from types import SimpleNamespace

import pytest
import requests
from prometheus_client.parser import text_string_to_metric_families

from mavidh.serving.server.limits import Limits
from mavidh.serving.server.run import create_server

PATIENCE = 300


class HeldPipeline:
    """The real one, whose films wait while `open` is clear. It lists those that it has started."""

    def __init__(self, pipeline):
        self._pipeline, self.open, self.started = pipeline, threading.Event(), []
        self.open.set()

    def __getattr__(self, name):
        return getattr(self._pipeline, name)

    def score(self, content):
        self.started.append(content)
        assert self.open.wait(PATIENCE)
        return self._pipeline.score(content)


@dataclass
class Served:
    port: int
    follower: SimpleNamespace
    closing: contextlib.ExitStack
    server: object = None
    log: list = field(default_factory=list)

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"

    def get(self, path):
        return requests.get(self.url + path, timeout=PATIENCE)

    def post(self, path, body=None, **options):
        return requests.post(self.url + path, body, timeout=PATIENCE, **options)

    def send(self, path, body, **headers):
        """Gives the connection, without waiting for the reply."""
        connection = HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE)
        self.closing.callback(connection.close)
        connection.request(
            "POST", path, body, {name.replace("_", "-"): text for name, text in headers.items()}
        )
        return connection

    def metric(self, name, **labels):
        families = text_string_to_metric_families(self.get("/metrics").text)
        samples = [sample for family in families for sample in family.samples if sample.name == name]
        return sum(sample.value for sample in samples if labels.items() <= sample.labels.items())


@pytest.fixture
def serve(pipeline, monkeypatch):
    """Starts the server on loopback, on a thread, with one worker and with those of its limits changed."""
    monkeypatch.setenv("OMP_NUM_THREADS", "1")

    def start(**changes):
        limits = {"body_bytes": 10**7, "queue": 64, "upload_seconds": PATIENCE, "work_seconds": PATIENCE}
        listener, held = socket.create_server(("127.0.0.1", 0)), HeldPipeline(pipeline)
        served = Served(listener.getsockname()[1], SimpleNamespace(pipeline=held, failures=0), stack)
        served.server = server = create_server(served.follower, Limits(**limits | changes), served.log.append)
        server.config.timeout_lame_duck = 0
        thread = threading.Thread(target=server.run, args=[[listener]])
        thread.start()
        stack.callback(thread.join)
        stack.callback(setattr, server, "should_exit", True)
        stack.callback(held.open.set)
        return served

    with contextlib.ExitStack() as stack:
        yield start
