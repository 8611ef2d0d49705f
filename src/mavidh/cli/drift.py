"""`mavidh drift`."""

import sys
from collections import Counter
from pathlib import Path
from typing import Any

import click

import mavidh

DRIFTED = 1


@click.command()
@click.argument("paths", nargs=-1, required=True, type=Path, metavar="PATH...")
@click.option("--model", default=mavidh.CHAMPION, help="a name, URI, folder or exported file")
@click.option("--patients", type=int, metavar="N", help="how many the films are of; default: as in training")
def drift(paths: tuple[Path, ...], model: str, patients: int | None) -> int:
    """Compare new films, given as files and folders to search, with the model's training cohort.

    Exit status: 0 nothing moved, 1 something did, 2 an error.
    """
    from mavidh.errors import Refusal
    from mavidh.inference.batch import Inputs
    from mavidh.inference.drift import MASK_QUALITY, SCORE, Reference
    from mavidh.inference.threads import map_ahead
    from mavidh.progress import progress
    from mavidh.serving.locate import bundle_in, model_folder, open_folder
    from mavidh.text_table import align

    inputs = Inputs(paths, outputs=[])
    if inputs.passed_over:
        print(inputs.describe_passed_over(), file=sys.stderr)
    if not (files := inputs.files):
        raise click.UsageError(f"there are no images in {', '.join(map(str, paths))}")
    if patients is not None and not 0 < patients <= len(files):
        raise click.UsageError(f"--patients must be from 1 to {len(files)}, the number of files")
    with model_folder(model) as folder:
        pipeline, reference = open_folder(folder), Reference.read(bundle_in(folder))

    def measure(file: Path) -> dict[str, Any] | str:
        try:
            lungs = pipeline.finder.find(file)
        except Refusal as refusal:
            return str(refusal)
        answer = pipeline.answer(lungs, features := pipeline.features(lungs))
        measures = {SCORE: answer.score, MASK_QUALITY: lungs.quality, **answer.findings, **answer.ratings}
        return measures | reference.space.measures(features)

    films = list(progress(map_ahead(measure, files), "Scoring", total=len(files)))
    reasons = Counter(film for film in films if isinstance(film, str))
    independent = patients or max(1, len(files) * reference.independent / reference.films)
    shifts = reference.compare([film for film in films if isinstance(film, dict)], len(files), independent)

    print(f"{len(files)} films, counted as {independent:.0f} patients, against", end=" ")
    print(f"{reference.films} training films of {pipeline.label}")
    rows = [["", "measure", "training", "new", "gap", "limit"]]
    for shift in shifts:
        figures = [f"{shift.before:.3f}", f"{shift.after:.3f}", f"{shift.gap:+.2f}", f"{shift.limit:.2f}"]
        rows.append(["MOVED" * shift.moved, shift.measure, *figures])
    print(align(rows))
    for reason, count in reasons.most_common(5):
        print(f"{count} refused: {reason}")
    if moved := [shift.measure for shift in shifts if shift.moved]:
        print(f"Moved: {', '.join(moved)}.")
        return DRIFTED
    too_few = max(shift.limit for shift in shifts) > 0.5
    print("Nothing moved beyond chance." + " So few films can show only a very large change." * bool(too_few))
    return 0
