"""`mavidh rerun`."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from textwrap import indent

from mavidh.cli.main import Parser
from mavidh.cli.registry import NAME_HELP, choose_model
from mavidh.cli.signals import exit_on_signals
from mavidh.text_table import align

METRICS_DIFFER = 1
_SHOWN = 12


def main(command: str, arguments: list[str]) -> int:
    parser = Parser(
        "mavidh rerun",
        description="Repeat a run from its logged config, as a new run. Exit status 1 if its metrics differ.",
    )
    parser.add_argument("run", metavar="RUN_OR_VERSION", help="a run id, number, alias or URI")
    parser.add_argument("--model", metavar="NAME", help=f"of a bare number or alias; {NAME_HELP}")
    parser.add_argument("--data-dir", type=Path, metavar="PATH", help="where the public data lies now")
    parser.add_argument("--from-scratch", action="store_true", help="also redo the segmenter and features")
    options = parser.parse_args(arguments)

    from mavidh.registry.references import find_run
    from mavidh.stages.rerun import changed_metrics, rerun

    run = find_run(options.run, lambda: choose_model(options.model))
    with exit_on_signals():
        repeat = rerun(run, data_dir=options.data_dir, from_scratch=options.from_scratch)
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
    code = "mavidh.code_hash"
    if code not in before:
        yield "The first run did not record its code."
    elif before[code] == now[code]:
        yield "The code is the same."
    else:
        yield f"The code differs: it was {_code(before)}, and is {_code(now)}."


def _code(tags: Mapping[str, str]) -> str:
    name = tags.get("mlflow.source.git.commit", "")[:10] or f"version {tags['mavidh.version']}"
    return name + " with uncommitted changes" * (tags.get("mavidh.uncommitted_changes") == "True")
