"""Make a run's bundle a version in the registry."""

from mavidh.tracking.registry import register_pipeline
from mavidh.tracking.runs import Run


def register(run: Run) -> tuple[str, str]:
    """The model's name, which is the `name` that the run was fitted under, and its new version."""
    name = run.config()["name"]
    return name, register_pipeline(run, name, segmenter_run=Run.get(run.tags["mavidh.segmenter_run"]))
