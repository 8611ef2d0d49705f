"""`mavidh score`."""

import sys
from pathlib import Path

import mavidh
from mavidh.cli.main import Parser

SOME_REFUSED = 1


def main(command: str, arguments: list[str]) -> int:
    parser = Parser(
        "mavidh score",
        description="Write a CSV row for each file. Exit status: 0 all scored, 1 some refused, 2 an error.",
    )
    parser.add_argument("paths", nargs="+", type=Path, metavar="PATH", help="files, and folders to search")
    parser.add_argument("--model", default=mavidh.CHAMPION, metavar="URI", help="default: %(default)s")
    parser.add_argument("--output", type=Path, metavar="FILE.csv", help="default: standard output")
    parser.add_argument("--masks", type=Path, metavar="DIR", help="write each film's lung mask here")
    parser.add_argument("--explain", type=Path, metavar="DIR", help="draw each film's findings here")
    parser.add_argument("--resume", action="store_true", help="skip the files that --output already has")
    options = parser.parse_intermixed_args(arguments)
    if options.resume and not options.output:
        parser.error("--resume needs --output")
    if options.masks and options.explain and options.masks.resolve() == options.explain.resolve():
        parser.error("--masks and --explain need a folder each")

    from mavidh.inference.batch import Inputs, write_picture
    from mavidh.inference.explanation import draw_explanation
    from mavidh.inference.pipeline import Answer
    from mavidh.inference.score_table import ScoreTable
    from mavidh.inference.threads import map_ahead
    from mavidh.progress import progress

    inputs = Inputs(
        options.paths, outputs=[each for each in (options.output, options.masks, options.explain) if each]
    )
    if not (files := list(inputs)):
        parser.error(f"there are no files in {', '.join(map(str, options.paths))}")
    pipeline = mavidh.load(options.model)

    def score(file: Path) -> tuple[Path, Answer]:
        answer = pipeline.score(file)
        if answer.lungs and options.masks:
            write_picture(answer.lungs.mask().astype("uint8") * 255, inputs.picture_path(file, options.masks))
        if answer.lungs and options.explain:
            write_picture(draw_explanation(answer, answer.lungs), inputs.picture_path(file, options.explain))
        return file, answer

    table = ScoreTable(pipeline)
    with table.open(options.output, resume=options.resume):
        files = [file for file in files if not table.has(file)]
        for file, answer in progress(map_ahead(score, files), "Scoring", total=len(files)):
            table.write(file, answer)
    refused = sum(status == "refused" for status in table.statuses.values())
    print(f"{len(table.statuses) - refused} scored, {refused} refused", file=sys.stderr)
    return SOME_REFUSED if refused else 0
