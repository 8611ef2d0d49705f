"""Each command on a study of phantoms, and on one ten times its size. A ratio over 10 is a fault."""

import os
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.measure import Timing, race_commands, show
from benchmarks.scoring import MAVIDH
from mavidh.data.phantoms import write_phantom_study

GROWTH = 10


def scaling(patients: int) -> None:
    with TemporaryDirectory() as scratch:
        masks = Path(scratch, "masks")
        masks.mkdir()
        write_phantom_study(masks, seed=1, training_patients=32, validation_patients=1)
        small, large = (
            _project(Path(scratch, str(count)), count, masks) for count in (patients, GROWTH * patients)
        )
    show_growth(small, large)


def show_growth(small: dict[str, Timing], large: dict[str, Timing]) -> None:
    for command in small:
        show(f"`mavidh {command}`, against {GROWTH} times the films", small[command], large[command])


def run_in(folder: Path, *arguments: object) -> Timing:
    """A command of mavidh's, with that folder's own store."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith("MLFLOW_")}
    return race_commands([MAVIDH, *arguments], rounds=1, cwd=folder, env=environment)[0]


def _project(folder: Path, patients: int, masks: Path) -> dict[str, Timing]:
    """Each command finds in the cache only what those before it have left."""
    films = folder / "films"
    films.mkdir(parents=True)
    write_phantom_study(films, seed=0, training_patients=patients, validation_patients=patients // 2)
    study = [
        *("experiment=demo", "data=table", "name=mavidh", f"cache_dir={masks.parent / 'cache'}"),
        *(f"data.{part}.csv={films / part}.csv" for part in ("training", "validation")),
        *("masks=folder", f"masks.source.images={masks / 'images'}", f"masks.source.masks={masks / 'masks'}"),
    ]
    run = partial(run_in, folder)
    times = {command: run(command, *study) for command in ("check", "prepare")}
    run("train-segmenter", *study)
    times |= {command: run(command, *study) for command in ("extract", "fit", "evaluate", "register")}
    run("promote", "--force", "--reason", "a champion to compare with")
    run("run", *study, "scorer.C=0.5", "evaluation.controls=[]")
    return times | {
        "promote": run("promote", "--force", "--reason", "to time the gate, whatever it finds"),
        "compare": run("compare", "1", "2"),
        "fit sweep=scorer sweep.trials=20": run("fit", *study, "sweep=scorer", "sweep.trials=20"),
        "models": run("models"),
        "score": run("score", films / "images"),
        "drift": run("drift", films / "images"),
    }
