"""`mavidh evaluate MODEL --cohort` and `mavidh calibrate`: a trained model on a site's own table."""

import shlex
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from mavidh.cli.main import ARGUMENTS
from mavidh.cli.signals import exit_on_signals
from mavidh.project import project_root

if TYPE_CHECKING:
    from mavidh.stages.taken import StoredModel

_SHARE = click.FloatRange(0, 1, min_open=True)
_MODEL_HELP = "MODEL is a name, a version's number, an alias, a URI, a run id, a folder or an exported file."


def _column_mapping(ctx: click.Context, option: click.Parameter, given: tuple[str, ...]) -> dict[str, str]:
    if wrong := [pair for pair in given if "=" not in pair]:
        raise click.BadParameter(f"{wrong[0]} is not OURS=YOURS, as patient=MRN is")
    return dict(pair.split("=", 1) for pair in given)


def _table_options(command: Callable[..., int]) -> Any:
    options = [
        click.argument("reference", metavar="MODEL"),
        click.option(
            "--column",
            "columns",
            multiple=True,
            metavar="OURS=YOURS",
            callback=_column_mapping,
            help="a column that your table names otherwise",
        ),
        click.option("--skip-unusable", is_flag=True, help="leave out unusable and repeated films"),
        click.option(
            "--steadiness",
            type=click.IntRange(0),
            metavar="FILMS",
            help="how many films to score again under each alteration; default: 40",
        ),
        click.option("--cache-dir", default="outputs", metavar="DIR", help="under the project's root"),
    ]
    for option in reversed(options):
        command = option(command)
    return command


@click.command(epilog=_MODEL_HELP)
@click.option(
    "--cohort", "cohorts", multiple=True, required=True, metavar="[NAME=]TABLE", help="may be repeated"
)
@click.option(
    "--scale", "scales", multiple=True, metavar="FILE.yaml", help="a further scale that it is rated on"
)
@_table_options
def evaluate(
    reference: str,
    cohorts: tuple[str, ...],
    scales: tuple[str, ...],
    columns: dict[str, str],
    skip_unusable: bool,
    steadiness: int | None,
    cache_dir: str,
) -> int:
    """Judge a model on whatever labels and ratings the tables have, and add that to its evidence."""
    from mavidh.stages.evaluate_model import evaluate_model
    from mavidh.stages.site_table import site_tables
    from mavidh.tasks.scale import Scale

    tables, own_scales = site_tables(cohorts, columns, skip_unusable), [Scale.read(file) for file in scales]
    with exit_on_signals():
        model, cache = _fetch(reference, cache_dir)
        evaluate_model(
            model, tables, scales=own_scales, steadiness=steadiness, cache=cache, command=_command_line()
        )
    return 0


@click.command(epilog=_MODEL_HELP)
@click.option("--cohort", required=True, metavar="[NAME=]TABLE", help="the site's films")
@click.option("--sensitivity", type=_SHARE, metavar="SHARE", help="choose the threshold that reaches this")
@click.option("--specificity", type=_SHARE, metavar="SHARE", help="or this; default: the best sum of the two")
@click.option(
    "--positive-from", metavar="RATING", help="for a rating task: what counts as yes, in place of `label`"
)
@click.option("--name", help="of the model to register it under; default: MODEL's own")
@click.option("--folds", type=click.IntRange(2), default=5, help="by patient, for judging it")
@click.option("--seed", type=click.IntRange(0), default=0, help="of the folds")
@_table_options
def calibrate(
    reference: str,
    cohort: str,
    name: str | None,
    columns: dict[str, str],
    skip_unusable: bool,
    steadiness: int | None,
    cache_dir: str,
    **choices: Any,
) -> int:
    """Register a version whose answers and threshold are fitted to a site, and judge it out of fold."""
    if choices["sensitivity"] and choices["specificity"]:
        raise click.UsageError("give --sensitivity or --specificity, not both")

    from mavidh.stages import calibrate as calibration
    from mavidh.stages.register import register
    from mavidh.stages.site_table import site_tables

    (table,) = site_tables([cohort], columns, skip_unusable)
    with exit_on_signals():
        model, cache = _fetch(reference, cache_dir)
        settings = calibration.CalibrationSettings(name or model.name, steadiness=steadiness, **choices)
        register(calibration.calibrate(model, table, settings, cache, _command_line()))
    return 0


def _fetch(reference: str, cache_dir: str) -> tuple[StoredModel, Path]:
    from mavidh.registry.model_names import choose_model
    from mavidh.registry.references import model_uri
    from mavidh.stages.taken import StoredModel
    from mavidh.tracking.runs import Run

    uri, cache = model_uri(reference, choose_model), project_root() / Path(cache_dir).expanduser()
    if uri.startswith("runs:/"):
        from mavidh.stages.runner import Runner

        Runner.ensure_bundle(Run(uri.removeprefix("runs:/")))
    return StoredModel.fetch(uri, cache), cache


def _command_line() -> str:
    return shlex.join(["mavidh", *click.get_current_context().meta[ARGUMENTS]])
