"""`mavidh score`."""

import argparse
import sys
from dataclasses import replace
from functools import partial
from pathlib import Path

import mavidh
from mavidh.cli.main import Parser
from mavidh.errors import MavidhError

SOME_REFUSED = 1


def main(command: str, arguments: list[str]) -> int:
    parser = Parser(
        "mavidh score",
        description="Write a CSV row for each file. Exit status: 0 all scored, 1 some refused, 2 an error.",
    )
    parser.add_argument("paths", nargs="+", type=Path, metavar="PATH", help="files, and folders to search")
    parser.add_argument(
        "--model", default=mavidh.CHAMPION, help="a name, URI or folder; default: %(default)s"
    )
    parser.add_argument("--output", type=Path, metavar="FILE.csv", help="default: standard output")
    parser.add_argument("--masks", type=Path, metavar="DIR", help="write each film's lung mask here")
    parser.add_argument("--explain", type=Path, metavar="DIR", help="draw each film's findings here")
    parser.add_argument("--resume", action="store_true", help="skip the files that --output has scores for")
    parser.add_argument(
        "--engine", choices=("local", "ray"), default="local", help="ray: on the cluster at $RAY_ADDRESS"
    )
    options = parser.parse_intermixed_args(arguments)
    if options.resume and not options.output:
        parser.error("--resume needs --output")
    if options.masks and options.explain and options.masks.resolve() == options.explain.resolve():
        parser.error("--masks and --explain need a folder each")
    return _score(options)


def _score(options: argparse.Namespace) -> int:
    from mavidh.inference.answer import Answer
    from mavidh.inference.batch import Inputs, write_picture
    from mavidh.inference.explanation import draw_explanation
    from mavidh.inference.pipeline import Pipeline
    from mavidh.inference.score_table import ScoreTable
    from mavidh.inference.threads import map_ahead
    from mavidh.progress import progress
    from mavidh.serving.locate import bundle_in, model_folder, open_folder

    if options.engine == "ray":
        from mavidh.inference.ray_engine import Job, score_on_ray

    masks, explanations = (each and each.absolute() for each in (options.masks, options.explain))
    folders = [each for each in (masks, explanations) if each]
    inputs = Inputs(options.paths, outputs=[*folders, options.output] if options.output else folders)
    if inputs.passed_over:
        print(inputs.describe_passed_over(), file=sys.stderr)
    if not (files := inputs.files):
        raise MavidhError(f"There are no images in {', '.join(map(str, options.paths))}")

    def score(pipeline: Pipeline, file: Path) -> Answer:
        answer = pipeline.score(file)
        if answer.lungs and masks:
            write_picture(answer.lungs.mask().astype("uint8") * 255, inputs.picture_path(file, masks))
        if answer.lungs and explanations:
            write_picture(draw_explanation(answer, answer.lungs), inputs.picture_path(file, explanations))
        return replace(answer, lungs=None)

    def has_pictures(file: Path) -> bool:
        return all(inputs.picture_path(file, folder).is_file() for folder in folders)

    with model_folder(options.model) as model:
        pipeline = open_folder(model)
        table = ScoreTable(pipeline)
        if options.resume:
            files = table.take_over(options.output, files, has_pictures)
        with table.open(options.output):
            for folder in folders:
                folder.mkdir(parents=True, exist_ok=True)
            if options.engine == "ray":
                bundle = {file.name: file.read_bytes() for file in bundle_in(model).iterdir()}
                shared = [*(path.absolute() for path in options.paths), *folders]
                answers = score_on_ray(Job(bundle, score, shared), files)
            else:
                answers = map_ahead(partial(score, pipeline), files)
            for answer, file in zip(progress(answers, "Scoring", total=len(files)), files, strict=True):
                table.write(file, answer)
    refused = table.statuses.count("refused")
    print(f"{len(table.statuses) - refused} scored, {refused} refused", file=sys.stderr)
    return SOME_REFUSED if refused else 0
