"""Make a run's bundle a version in the registry."""

from pathlib import Path

from omegaconf import OmegaConf

from mavidh.registry.versions import register_pipeline
from mavidh.stages.settings import build
from mavidh.tracking.runs import Run


def register(run: Run) -> tuple[str, str]:
    """The model's name, which is the `name` that the run was fitted under, and its new version."""
    name = run.config()["name"]
    return name, register_pipeline(run, name, segmenter_run=Run.get(run.tags["mavidh.segmenter_run"]))


def validation_files(run: Run) -> dict[str, Path]:
    """By name, those of the run's validation films that are on this machine."""
    films = build(OmegaConf.create(run.config()).data.validation).films
    return {film.name: Path(film.file) for film in films.itertuples() if Path(film.file).is_file()}
