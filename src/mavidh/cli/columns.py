"""`--column`, for the commands that take a table of films."""

from collections.abc import Callable

import click


def column_option[Command: Callable](*ours: str) -> Callable[[Command], Command]:
    """It gives the command `columns`, from those of `ours` that are mapped to the table's names."""

    def parse(ctx: click.Context, option: click.Parameter, given: tuple[str, ...]) -> dict[str, str]:
        pairs = [text.partition("=") for text in given]
        for name, mark, theirs in pairs:
            if name not in ours or not theirs.strip():
                forms = " or ".join(f"{name}=NAME" for name in ours)
                raise click.BadParameter(f"give {forms}, not {name}{mark}{theirs}")
        return {name: theirs for name, _, theirs in pairs}

    return click.option(
        "--column",
        "columns",
        multiple=True,
        callback=parse,
        metavar="OURS=YOURS",
        help=f"a column that your table names otherwise: {', '.join(ours)}",
    )
