"""`mavidh compare`."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from string import ascii_uppercase
from textwrap import indent
from typing import TYPE_CHECKING

import click

from mavidh.cli.formats import DATA_FORMATS, format_option
from mavidh.cli.registry import NAME_HELP
from mavidh.project import project_root
from mavidh.text_table import Record, align, as_data, as_markdown, plain_markdown

if TYPE_CHECKING:
    from mavidh.stages.compare import Section

NOT_COMPARABLE = 1
_COLUMNS = (
    *("cohort", "figure", "model", "baseline", "films", "value", "baseline_value"),
    *("difference", "difference_low", "difference_high", "verdict", "run", "baseline_run"),
)


@click.command()
@click.argument("references", nargs=-1, required=True, metavar="RUN_OR_VERSION...")
@click.option("--model", metavar="NAME", help=f"of bare numbers and aliases; {NAME_HELP}")
@click.option("--plots", type=Path, metavar="DIR", help="default: a folder in outputs/compare")
@format_option
def compare(references: tuple[str, ...], model: str | None, plots: Path | None, form: str) -> int:
    """Set runs against the first, on the same films. Name them by run id, number, alias or URI.

    Exit status 1 if one cannot be compared.
    """
    if not 2 <= len(references) <= len(ascii_uppercase):
        raise click.UsageError(f"name from 2 to {len(ascii_uppercase)} runs or versions")

    from mavidh.registry.model_names import choose_model
    from mavidh.registry.references import find_run
    from mavidh.stages.compare import compare as compare_runs
    from mavidh.stages.compare import what_differed

    found = [find_run(reference, lambda: choose_model(model)) for reference in references]
    runs = dict(zip(ascii_uppercase, found, strict=False))
    plots = plots or project_root() / "outputs" / "compare" / "-".join(run.id[:8] for run in found)
    sections = list(compare_runs(runs, plots))
    compared = {
        name for section in sections if section.figures for name in (section.baseline, *section.figures)
    }
    if form in DATA_FORMATS:
        ids = {letter: run.id for letter, run in runs.items()}
        given = dict(zip(runs, references, strict=True))
        print(as_data([row for section in sections for row in _records(section, given, ids)], form, _COLUMNS))
        return 0 if compared == set(runs) else NOT_COMPARABLE
    legend = [
        [letter, run.id, run.tags["mlflow.runName"], "" if run.id in reference else f"({reference})"]
        for (letter, run), reference in zip(runs.items(), references, strict=True)
    ]
    print(as_markdown([["", "run", "name", "given as"], *legend]) if form == "markdown" else align(legend))
    differing = [[name, *(value[:40] for value in values)] for name, values in what_differed(found).items()]
    if differing:
        print(_titled("What differed", [[["", *runs], *differing]], [], form))
    else:
        print("\nTheir settings, data and code are the same.")
    for section in sections:
        print(_titled(section.title, _tables(section), _remarks(section), form))
    if not compared:
        print("\nNo two of them have answers for the same films and labels.")
    return 0 if compared == set(runs) else NOT_COMPARABLE


def _titled(title: str, tables: list[list[list[str]]], remarks: list[str], form: str) -> str:
    if form == "markdown":
        return "\n\n".join([f"\n## {title}", *map(as_markdown, tables), *map(plain_markdown, remarks)])
    return f"\n{title}\n" + indent("\n".join([*map(align, tables), *remarks]), "  ")


def _tables(section: Section) -> list[list[list[str]]]:
    tables, first = [], section.baseline
    for name, figures in section.figures.items():
        rows = [["", "films", first, name, f"{name} - {first} (95% interval)", ""]]
        for figure, pair in figures.items():
            values = f"{pair.theirs.value:.3f}", f"{pair.ours.value:.3f}", f"{pair.difference:+.3f}"
            rows.append([figure, str(pair.films), *values, pair.verdict.replace("model", name)])
        tables.append(rows)
    return tables


def _remarks(section: Section) -> list[str]:
    lines = [f"{name} is not compared: {reason}." for name, reason in section.left_out.items()]
    if section.figures and any(section.refused.values()):
        counts = ", ".join(f"{name} {count}" for name, count in section.refused.items())
        lines.append(f"Refused films, which are left out of both sides: {counts}.")
    return lines + ([f"Box plots: {os.path.relpath(section.plot)}"] if section.plot else [])


def _records(section: Section, given: Mapping[str, str], ids: Mapping[str, str]) -> Iterator[Record]:
    """One for each model and figure. A model that is not compared has one, whose verdict says why."""

    def about(name: str) -> dict[str, str]:
        first = section.baseline
        models = {
            "model": given[name],
            "baseline": given[first],
            "run": ids[name],
            "baseline_run": ids[first],
        }
        return {"cohort": section.title, **models}

    for name, figures in section.figures.items():
        for figure, pair in figures.items():
            yield {
                **about(name),
                "figure": figure,
                "films": pair.films,
                "value": pair.ours.value,
                "baseline_value": pair.theirs.value,
                **pair.difference.metrics("difference"),
                "verdict": pair.verdict,
            }
    for name, reason in section.left_out.items():
        yield {**about(name), "verdict": f"not compared: {reason}"}
