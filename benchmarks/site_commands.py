"""A hospital's commands on a table of phantoms, and on one ten times its size. A ratio over 10 is a fault."""

from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.commands import GROWTH, run_in, show_growth
from benchmarks.measure import Timing, race_commands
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
    show_growth(small, large)


def _site(folder: Path, patients: int, exported: Path) -> dict[str, Timing]:
    """Each command has an empty cache."""
    folder.mkdir()
    write_phantom_study(folder, seed=2, training_patients=0, validation_patients=patients)
    run = partial(run_in, folder)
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
