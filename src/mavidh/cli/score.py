"""`mavidh score`."""

import sys
from dataclasses import replace
from functools import partial
from pathlib import Path

import click

import mavidh
from mavidh.errors import MavidhError

SOME_REFUSED = 1


@click.command()
@click.argument("paths", nargs=-1, required=True, type=Path, metavar="PATH...")
@click.option("--model", default=mavidh.CHAMPION, help="a name, URI or folder")
@click.option("--output", type=Path, metavar="FILE.csv", help="default: standard output")
@click.option("--masks", type=Path, metavar="DIR", help="write each film's lung mask here")
@click.option("--explain", type=Path, metavar="DIR", help="draw each film's findings here")
@click.option("--resume", is_flag=True, help="skip the files that --output has scores for")
@click.option(
    "--engine",
    type=click.Choice(["local", "ray"]),
    default="local",
    help="ray: on the cluster at $RAY_ADDRESS",
)
def score(
    paths: tuple[Path, ...],
    model: str,
    output: Path | None,
    masks: Path | None,
    explain: Path | None,
    resume: bool,
    engine: str,
) -> int:
    """Write a CSV row for each file in the files and folders given.

    Exit status: 0 all scored, 1 some refused, 2 an error.
    """
    if resume and not output:
        raise click.UsageError("--resume needs --output")
    if masks and explain and masks.resolve() == explain.resolve():
        raise click.UsageError("--masks and --explain need a folder each")

    from mavidh.inference.answer import Answer
    from mavidh.inference.batch import Inputs, write_picture
    from mavidh.inference.explanation import draw_explanation
    from mavidh.inference.pipeline import Pipeline
    from mavidh.inference.score_table import ScoreTable
    from mavidh.inference.threads import map_ahead
    from mavidh.progress import progress
    from mavidh.serving.locate import bundle_in, model_folder, open_folder

    if engine == "ray":
        from mavidh.inference.ray_engine import Job, score_on_ray

    masks, explanations = (folder and folder.absolute() for folder in (masks, explain))
    folders = [folder for folder in (masks, explanations) if folder]
    inputs = Inputs(paths, outputs=[*folders, output] if output else folders)
    if inputs.passed_over:
        print(inputs.describe_passed_over(), file=sys.stderr)
    if not (files := inputs.files):
        raise MavidhError(f"There are no images in {', '.join(map(str, paths))}")

    def score_file(pipeline: Pipeline, file: Path) -> Answer:
        answer = pipeline.score(file)
        if answer.lungs and masks:
            write_picture(answer.lungs.mask().astype("uint8") * 255, inputs.picture_path(file, masks))
        if answer.lungs and explanations:
            picture = draw_explanation(answer, answer.lungs, pipeline.manifest)
            write_picture(picture, inputs.picture_path(file, explanations))
        return replace(answer, lungs=None, opacity=None)

    def has_pictures(file: Path) -> bool:
        return all(inputs.picture_path(file, folder).is_file() for folder in folders)

    with model_folder(model) as model_files:
        pipeline = open_folder(model_files)
        table = ScoreTable(pipeline)
        if resume and output:
            files = table.take_over(output, files, has_pictures)
        with table.open(output):
            for folder in folders:
                folder.mkdir(parents=True, exist_ok=True)
            if engine == "ray":
                bundle = {file.name: file.read_bytes() for file in bundle_in(model_files).iterdir()}
                shared = [*(path.absolute() for path in paths), *folders]
                answers = score_on_ray(Job(bundle, score_file, shared), files)
            else:
                answers = map_ahead(partial(score_file, pipeline), files)
            for answer, file in zip(progress(answers, "Scoring", total=len(files)), files, strict=True):
                table.write(file, answer)
    refused = table.statuses.count("refused")
    print(f"{len(table.statuses) - refused} scored, {refused} refused", file=sys.stderr)
    return SOME_REFUSED if refused else 0
