"""Make a run's bundle a version in the registry."""

import shlex
from pathlib import Path

from mavidh.registry.backup import back_up
from mavidh.registry.evidence import VALIDATION, cohort_runs
from mavidh.registry.versions import register_pipeline
from mavidh.stages.target import Target
from mavidh.tracking.runs import SEGMENTER_RUN, Run
from mavidh.tracking.store import client
from mavidh.tracking.transfer import STANDS_FOR


def register(run: Run) -> str:
    """Gives the new version, of the model with the `name` that the run was made under."""
    name, segmenter = run.config()["name"], run.tags.get(SEGMENTER_RUN)
    version = register_pipeline(run, name, segmenter_run=Run.get(segmenter) if segmenter else None)
    print(f"Registered {name} version {version} as models:/{name}@candidate")
    back_up(client().get_model_version(name, version))
    advice = shlex.join(["mavidh", "promote", version, "--model", name])
    if VALIDATION not in cohort_runs(run):
        advice = f"mavidh evaluate {run.id} && {advice}"
    print(f"To make it the champion: {advice}")
    return version


def validation_files(run: Run) -> dict[str, Path]:
    """By name, those of the run's validation films that are on this machine."""
    if STANDS_FOR in run.tags:
        return {}
    data = run.config()["data"]
    is_held_out = data["validation"].get("csv", "") is None
    films = Target(data["training" if is_held_out else "validation"]).build().films
    return {film.name: Path(film.file) for film in films.itertuples() if Path(film.file).is_file()}
