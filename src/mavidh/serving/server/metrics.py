"""What the server counts, for Prometheus."""

from collections.abc import Iterator

from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector
from prometheus_client.core import GaugeMetricFamily, InfoMetricFamily, Metric
from prometheus_client.registry import Collector

from mavidh import __version__
from mavidh.serving.follower import Follower
from mavidh.serving.model import Record
from mavidh.serving.server.uploads import Uploads
from mavidh.serving.server.work import Work
from mavidh.serving.signature import IDENTITY_FIELDS

_SECONDS = (0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60)
_SCORES = [tenths / 10 for tenths in range(1, 11)]


class Metrics(Collector):
    """No label takes a client's text, so their number is bounded."""

    def __init__(self, follower: Follower, uploads: Uploads, work: Work):
        self._follower, self._uploads, self._work = follower, uploads, work
        self.registry = registry = CollectorRegistry()
        registry.register(self)
        ProcessCollector(registry=registry)
        model = [*IDENTITY_FIELDS]
        self._requests = Counter("mavidh_requests", "Requests ended", ["path", "status"], registry=registry)
        self._seconds = Histogram(
            "mavidh_request_seconds", "From headers to reply", ["path"], buckets=_SECONDS, registry=registry
        )
        self._films = Counter("mavidh_films", "Films answered", [*model, "status"], registry=registry)
        self._flagged = Counter("mavidh_flagged_films", "Films flagged for review", model, registry=registry)
        self._scores = Histogram("mavidh_score", "Scores given", model, buckets=_SCORES, registry=registry)

    def count(self, path: str, status: int, seconds: float, records: list[Record]) -> None:
        self._requests.labels(path, status).inc()
        self._seconds.labels(path).observe(seconds)
        for record in records:
            model = [record[field] for field in IDENTITY_FIELDS]
            self._films.labels(*model, record["status"]).inc()
            self._flagged.labels(*model).inc(record["flagged"])
            if record["score"] is not None:
                self._scores.labels(*model).observe(record["score"])

    def collect(self) -> Iterator[Metric]:
        yield GaugeMetricFamily("mavidh_uploads", "Bodies that are arriving", self._uploads.arriving)
        yield GaugeMetricFamily("mavidh_queue", "Requests waiting or being scored", self._work.queued)
        yield GaugeMetricFamily(
            "mavidh_follow_failures",
            "Failed tries in a row to find or load the model",
            self._follower.failures,
        )
        if pipeline := self._follower.pipeline:
            labels = {field: getattr(pipeline, name) for field, name in IDENTITY_FIELDS.items()}
            labels |= {"checksum": pipeline.manifest.checksum[:12], "mavidh_version": __version__}
            yield InfoMetricFamily("mavidh_model", "The version that answers", labels)
