"""`mavidh timeline`."""

import sys
from pathlib import Path

import click

from mavidh.cli.columns import column_option

SOME_LEFT_OUT = 1


@click.command()
@click.argument("paths", nargs=-1, required=True, type=Path, metavar="PATH...")
@click.option("--model", help="as for `score`; default: that of the scores given, or the champion")
@click.option(
    "--scale", metavar="NAME", help="the rating to follow, or `score`; default: the model's main one"
)
@click.option("--output", type=Path, metavar="FILE.csv", help="the steps; default: standard output")
@click.option("--report", type=Path, metavar="FILE.html", default="timeline.html", help="the charts")
@click.option("--dicom", is_flag=True, help="take a table's patients and times from its films' DICOM tags")
@column_option("file", "patient", "date", "day", "time")
def timeline(
    paths: tuple[Path, ...],
    model: str | None,
    scale: str | None,
    output: Path | None,
    report: Path,
    dicom: bool,
    columns: dict[str, str],
) -> int:
    """Draw each patient's course, and call each step better, worse or no clear change.

    Give a table with the columns file, patient and date (or day); such a table as `mavidh score` wrote it,
    which is not scored again; or DICOM files and folders, whose tags give patient and time.

    Exit status: 0 every film has its place, 1 some are left out, 2 an error.
    """
    if output and output.resolve() == report.resolve():
        raise click.UsageError("--output and --report need a file each")

    from mavidh.csv_cells import standard_output
    from mavidh.review.course import follow
    from mavidh.review.films import read_sources
    from mavidh.review.measure import Measure
    from mavidh.review.pages import check_replaceable
    from mavidh.review.scoring import model_for, read_all
    from mavidh.review.steps import check_steps_replaceable, steps_csv
    from mavidh.review.timeline_page import summarise, timeline_page

    outputs = [report, output] if output else [report]
    sources, remarks = read_sources(paths, outputs=outputs, columns=columns, dicom=dicom)
    check_replaceable(report, "timeline")
    if output:
        check_steps_replaceable(output)
    pipeline = model_for(sources, model)
    measure = Measure.choose(pipeline.manifest, scale)
    if any(source.scores for source in sources):
        measure = measure.in_table()
    if measure.no_calls:
        remarks.append(f"No step is called: {measure.no_calls}.")
    for remark in remarks:
        print(remark, file=sys.stderr)
    for path in outputs:
        path.parent.mkdir(parents=True, exist_ok=True)

    courses = follow(read_all(sources, pipeline, measure), measure)
    page = timeline_page(courses, measure, pipeline.label, pipeline.manifest.intended_use)
    report.write_text(page, encoding="utf-8")
    steps = steps_csv(courses, measure, pipeline.label)
    if output:
        output.write_text(steps, encoding="utf-8", newline="")
    else:
        standard_output().write(steps)
    print(f"{summarise(courses)}. The charts of {measure.name} are in {report}", file=sys.stderr)
    return SOME_LEFT_OUT if any(course.left_out for course in courses) else 0
