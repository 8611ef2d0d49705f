"""`mavidh stage`, which dvc.yaml calls."""

import click

from mavidh.cli.signals import exit_on_signals


@click.command()
@click.argument("name", type=click.Choice(["prepare", "train-segmenter", "extract", "fit", "evaluate"]))
def stage(name: str) -> int:
    """Run one stage of dvc.yaml. Use `dvc repro` rather than this."""
    from mavidh.stages.dvc import run_stage

    with exit_on_signals():
        run_stage(name)
    return 0
