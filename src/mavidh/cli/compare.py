"""`mavidh compare`."""

import os
from pathlib import Path
from string import ascii_uppercase
from textwrap import indent
from typing import TYPE_CHECKING

import click

from mavidh.cli.registry import NAME_HELP
from mavidh.project import project_root
from mavidh.text_table import align

if TYPE_CHECKING:
    from mavidh.stages.compare import Section

NOT_COMPARABLE = 1


@click.command()
@click.argument("references", nargs=-1, required=True, metavar="RUN_OR_VERSION...")
@click.option("--model", metavar="NAME", help=f"of bare numbers and aliases; {NAME_HELP}")
@click.option("--plots", type=Path, metavar="DIR", help="default: a folder in outputs/compare")
def compare(references: tuple[str, ...], model: str | None, plots: Path | None) -> int:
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
    legend = [
        [letter, run.id, run.tags["mlflow.runName"], "" if run.id in given else f"({given})"]
        for (letter, run), given in zip(runs.items(), references, strict=True)
    ]
    print(align(legend))
    differing = [[name, *(value[:40] for value in values)] for name, values in what_differed(found).items()]
    print("\nWhat differed" if differing else "\nTheir settings, data and code are the same.")
    if differing:
        print(indent(align([["", *runs], *differing]), "  "))
    plots = plots or project_root() / "outputs" / "compare" / "-".join(run.id[:8] for run in found)
    compared = set()
    for section in compare_runs(runs, plots):
        print(f"\n{section.title}\n" + indent("\n".join(_lines(section)), "  "))
        compared |= {section.baseline, *section.figures} if section.figures else set()
    if not compared:
        print("\nNo two of them have answers for the same films and labels.")
    return 0 if compared == set(runs) else NOT_COMPARABLE


def _lines(section: Section) -> list[str]:
    lines, first = [], section.baseline
    for name, figures in section.figures.items():
        rows = [["", "films", first, name, f"{name} - {first} (95% interval)", ""]]
        for figure, pair in figures.items():
            values = f"{pair.theirs.value:.3f}", f"{pair.ours.value:.3f}", f"{pair.difference:+.3f}"
            rows.append([figure, str(pair.films), *values, pair.verdict.replace("model", name)])
        lines.append(align(rows))
    lines += [f"{name} is not compared: {reason}." for name, reason in section.left_out.items()]
    if section.figures and any(section.refused.values()):
        counts = ", ".join(f"{name} {count}" for name, count in section.refused.items())
        lines.append(f"Refused films, which are left out of both sides: {counts}.")
    return lines + ([f"Box plots: {os.path.relpath(section.plot)}"] if section.plot else [])
