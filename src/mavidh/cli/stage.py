"""`mavidh stage`, which dvc.yaml calls."""

from mavidh.cli.main import Parser
from mavidh.cli.signals import exit_on_signals


def main(command: str, arguments: list[str]) -> int:
    parser = Parser(
        "mavidh stage", description="Run one stage of dvc.yaml. Use `dvc repro` rather than this."
    )
    parser.add_argument("name", choices=("prepare", "train-segmenter", "extract", "fit", "evaluate"))
    name = parser.parse_args(arguments).name

    from mavidh.stages.dvc import run_stage

    with exit_on_signals():
        print(run_stage(name))
    return 0
