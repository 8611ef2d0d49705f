"""A hospital's commands on a table of phantoms, and on one ten times its size. A ratio over 10 is a fault."""

import os
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.commands import GROWTH
from benchmarks.measure import Timing, race_commands, show
from benchmarks.scoring import MAVIDH
from mavidh.data.phantoms import write_phantom_study


def scaling(model: str, patients: int) -> None:
    """`model` has learnt from phantoms."""
    with TemporaryDirectory() as scratch:
        exported = Path(scratch, "model.zip")
        race_commands([MAVIDH, "export", model, exported], rounds=1)
        small, large = (
            _site(Path(scratch, str(count)), count, exported) for count in (patients, GROWTH * patients)
        )
    for command in small:
        show(f"`mavidh {command}`, against {GROWTH} times the films", small[command], large[command])


def _site(folder: Path, patients: int, exported: Path) -> dict[str, Timing]:
    """Each command has an empty cache."""
    folder.mkdir()
    write_phantom_study(folder, seed=2, training_patients=0, validation_patients=patients)
    environment = {name: value for name, value in os.environ.items() if not name.startswith("MLFLOW_")}

    def run(*arguments: object) -> Timing:
        return race_commands([MAVIDH, *arguments], rounds=1, cwd=folder, env=environment)[0]

    run("import", exported, "--name", "mavidh")
    model, table = "mavidh/1", "validation.csv"
    own_scale = ("data=table", f"data.csv={table}", "task=extent", f"start_from={model}", "name=ward")
    return {
        "evaluate": run("evaluate", model, "--cohort", table, "--cache-dir", "evaluating"),
        "calibrate": run("calibrate", model, "--cohort", table, "--cache-dir", "calibrating"),
        "timeline": run("timeline", table, "--model", model),
        "score --report": run("score", table, "--model", model, "--report", "review.html"),
        "run start_from=MODEL": run("run", *own_scale),
    }
