"""`mavidh rerun`."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from textwrap import indent

import click

from mavidh.cli.registry import NAME_HELP
from mavidh.cli.signals import exit_on_signals
from mavidh.text_table import align
from mavidh.tracking.provenance import CODE_HASH, COMMIT, UNCOMMITTED, VERSION

METRICS_DIFFER = 1
_SHOWN = 12


@click.command()
@click.argument("reference", metavar="RUN_OR_VERSION")
@click.option("--model", metavar="NAME", help=f"of a bare number or alias; {NAME_HELP}")
@click.option("--data-dir", type=Path, metavar="PATH", help="where the public data lies now")
@click.option("--from-scratch", is_flag=True, help="also redo the segmenter and features")
def rerun(reference: str, model: str | None, data_dir: Path | None, from_scratch: bool) -> int:
    """Repeat a run from its logged config, as a new run. Name it by run id, number, alias or URI.

    Exit status 1 if its metrics differ.
    """
    from mavidh.registry.model_names import choose_model
    from mavidh.registry.references import find_run
    from mavidh.stages.rerun import changed_metrics
    from mavidh.stages.rerun import rerun as repeat_run

    run = find_run(reference, lambda: choose_model(model))
    with exit_on_signals():
        repeat = repeat_run(run, data_dir=data_dir, from_scratch=from_scratch)
    print(f"run {repeat.id} repeats {run.id}", *_provenance(run.tags, repeat.tags), sep="\n")
    if not (logged := run.metrics):
        print("The first run logged no metrics to compare with.")
    elif not (changed := changed_metrics(logged, repeat.metrics)):
        print(f"All {len(logged)} metrics came out the same.")
    else:
        print(f"{len(changed)} of {len(logged)} metrics differ:")
        rows = [[name, f"{before:.6g}", f"{now:.6g}"] for name, (before, now) in changed.items()]
        rows.sort(key=lambda row: (row[0].count("/"), len(row[0])))  # the headline figures have short names
        print(indent(align([["", "before", "now"], *rows[:_SHOWN]]) + "\n..." * (len(rows) > _SHOWN), "  "))
        return METRICS_DIFFER
    return 0


def _provenance(before: Mapping[str, str], now: Mapping[str, str]) -> Iterator[str]:
    hashes = [name for name in sorted(before) if name.startswith("data.") and name.endswith("_hash")]
    if parts := [name[5:-5] for name in hashes if before[name] != now.get(name)]:
        yield f"The data differs: {', '.join(parts)}."
    else:
        yield "The data is the same." if hashes else "The first run did not record its data."
    code = CODE_HASH
    if code not in before:
        yield "The first run did not record its code."
    elif before[code] == now[code]:
        yield "The code is the same."
    else:
        yield f"The code differs: it was {_code(before)}, and is {_code(now)}."


def _code(tags: Mapping[str, str]) -> str:
    name = tags.get(COMMIT, "")[:10] or f"version {tags[VERSION]}"
    return name + " with uncommitted changes" * (tags.get(UNCOMMITTED) == "True")
