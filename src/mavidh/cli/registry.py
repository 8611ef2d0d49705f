"""`mavidh models`, `promote` and `rollback`."""

from dataclasses import asdict, fields
from pathlib import Path
from typing import TYPE_CHECKING

import click

from mavidh.cli.formats import DATA_FORMATS, format_option
from mavidh.cli.hydra_app import CONF
from mavidh.errors import MavidhError
from mavidh.text_table import align, as_data, as_markdown, plain_markdown

if TYPE_CHECKING:
    from mavidh.registry.history import History
    from mavidh.tracking.runs import Run

GATE_FAILED = 1
NAME_HELP = "default: mavidh, or the only model in the registry"


@click.command(
    epilog="Choose a gate with gate=strict or gate=FILE.yaml, change a limit with gate.min_auroc=0.8,"
    " and add a check with gate.COHORT/METRIC.min=LIMIT or .max=LIMIT."
)
@click.argument("words", nargs=-1, metavar="[VERSION] [gate.KEY=VALUE]...")
@click.option("--model", metavar="NAME", help=NAME_HELP)
@click.option("--dry-run", is_flag=True, help="report, and change nothing")
@click.option("--force", is_flag=True, help="promote whatever the figures; needs --reason")
@click.option("--reason", default="", show_default=False, metavar="TEXT", help="kept in the history")
def promote(words: tuple[str, ...], model: str | None, dry_run: bool, force: bool, reason: str) -> int:
    """Make a version the champion, if it passes the gate. VERSION is a number or alias; default: candidate.

    Exit status: 0 passed or forced, 1 stopped by the gate, 2 an error.
    """
    reason = reason.strip()
    overrides = [word for word in words if "=" in word]
    chosen, *surplus = [word for word in words if "=" not in word] or ["candidate"]
    if surplus:
        raise click.UsageError("give one version")
    if force and not reason:
        raise click.UsageError("--force needs --reason")

    from mavidh.registry.gate import Gate
    from mavidh.registry.history import History
    from mavidh.registry.model_names import choose_model
    from mavidh.registry.promotion import LOADS, judge, task_kind
    from mavidh.registry.promotion import promote as make_champion
    from mavidh.registry.versions import find_version

    name = choose_model(model)
    if (version := find_version(name, chosen.removeprefix("@"))) is None:
        raise MavidhError(f"{name} has no version {chosen}; `mavidh models` lists them.")
    gate = Gate.read(CONF / "gate", overrides, task_kind(version))
    history = History.read(name) if dry_run else History.read(name).settled()
    subject = f"{name} version {version.version}"
    if history.champion == str(version.version) and not dry_run:
        print(f"{subject} is the champion already.")
        return 0
    print(f"{subject}; the champion is {f'version {history.champion}' if history.champion else 'not set'}")
    verdict = judge(version, history, gate, _validation_files)
    print(verdict)
    if dry_run:
        print(f"{subject} would {'fail' if verdict.failures else 'pass'} the gate. Nothing was changed.")
        return GATE_FAILED if verdict.failures else 0
    why = reason or "it passed the gate"
    why += f" (with {' '.join(overrides)})" * bool(overrides)
    if make_champion(version, history, verdict, force=force, why=why):
        print(f"{subject} is now the champion{', by force' * force}.")
        return 0
    remedy = "What does not load cannot be forced." if LOADS in verdict.failures else "The champion stays."
    print(f"{subject} failed the gate: {'; '.join(verdict.failures)}. {remedy}")
    return GATE_FAILED


@click.command()
@click.option("--model", metavar="NAME", help=NAME_HELP)
@click.option("--reason", default="", show_default=False, metavar="TEXT", help="kept in the history")
def rollback(model: str | None, reason: str) -> int:
    """Restore the previous champion. Repeat to go further back."""
    from mavidh.registry.model_names import choose_model
    from mavidh.registry.promotion import roll_back

    history = roll_back(choose_model(model), reason)
    print(f"{history.name} version {history.champion} is the champion again.")
    return 0


@click.command()
@click.option("--model", metavar="NAME", help="default: all")
@click.option("--history", is_flag=True, help="list only the moves of the champion")
@format_option
def models(model: str | None, history: bool, form: str) -> int:
    """List the versions, and every move of the champion. As CSV or JSON, the moves need --history."""
    from mavidh.registry.history import History, Move
    from mavidh.registry.listing import COLUMNS, version_records, version_table
    from mavidh.registry.model_names import choose_model, model_names

    names = [choose_model(model)] if model else model_names()
    if form in DATA_FORMATS and history:
        moves = [{"model": name, **asdict(move)} for name in names for move in History.read(name).moves]
        print(as_data(moves, form, ["model", *(field.name for field in fields(Move))]))
    elif form in DATA_FORMATS:
        print(as_data([record for name in names for record in version_records(name)], form, COLUMNS))
    elif not names:
        print("No model is registered yet: `mavidh run` or `mavidh demo` makes one.")
    else:
        for name in names:
            table = [] if history else version_table(version_records(name))
            print(*_listing(name, table, History.read(name), form), sep="\n", end="\n\n")
    return 0


def _listing(name: str, table: list[list[str]], history: History, form: str) -> list[str]:
    unfinished = " (unfinished: the next promote or rollback finishes it)"
    moves = [
        f"move {move.number}: version {move.version} {move}{unfinished * (move == history.unfinished)}"
        for move in history.moves
    ]
    if form == "markdown":
        bullets = "\n".join(f"- {plain_markdown(move)}" for move in moves)
        return ["\n\n".join(filter(None, [f"## {plain_markdown(name)}", as_markdown(table), bullets]))]
    return [name, *filter(None, [align(table)]), *(f"  {move}" for move in moves)]


def _validation_files(run: Run) -> dict[str, Path]:
    """Whoever promotes need not have the data, nor the training libraries that read its tables."""
    try:
        from mavidh.stages.register import validation_files

        return validation_files(run)
    except ImportError, MavidhError:
        return {}
