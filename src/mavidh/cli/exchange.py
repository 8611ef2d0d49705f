"""`mavidh export` and `mavidh import`."""

import shlex
from pathlib import Path

import click

from mavidh.cli.signals import exit_on_signals
from mavidh.errors import MavidhError


@click.command(epilog="MODEL is a name, a version's number, an alias, a URI, a run id or a folder.")
@click.argument("reference", metavar="MODEL")
@click.argument("file", type=Path, metavar="FILE.zip")
@click.option("--no-tables", is_flag=True, help="leave out each film's row, which the gate needs")
@click.option("--overwrite", is_flag=True, help="replace FILE.zip if it exists")
def export(reference: str, file: Path, no_tables: bool, overwrite: bool) -> int:
    """Write a model, with its card, evidence and lineage, as one file for another site.

    It holds no patient's picture or id, no film's name, and no local path.
    """
    file = file.expanduser()
    if file.suffix.lower() != ".zip":
        raise click.UsageError(f"{file} must end in .zip")
    if file.exists() and not overwrite:
        raise MavidhError(f"{file} exists: choose another name, or give --overwrite.")

    from mavidh.registry.exchange import export_model
    from mavidh.registry.model_names import choose_model
    from mavidh.registry.references import model_uri

    with exit_on_signals():
        names = export_model(uri := model_uri(reference, choose_model), file, tables=not no_tables)
    print(f"Wrote {uri} to {file} ({file.stat().st_size / 1e6:.1f} MB): its bundle, {', '.join(names)}")
    if any(name.endswith(".csv") for name in names):
        print("The tables give each film's label, ratings and score, by a made-up patient number.")
    elif not no_tables:
        print("This store has no scores of that model, so the gate will find no evidence in the file.")
    return 0


@click.command("import")
@click.argument("source", metavar="FILE.zip|hf://OWNER/NAME")
@click.option("--name", help="of the model to register it under; default: the one that it had")
def import_(source: str, name: str | None) -> int:
    """Make an exported model the candidate in this store. No code from the file is run."""
    from mavidh.registry.exchange import import_model

    with exit_on_signals():
        version, is_new = import_model(source, name)
    if is_new:
        print(f"Registered {version.name} version {version.version} as models:/{version.name}@candidate")
    else:
        print(f"That file is {version.name} version {version.version} already.")
    promote = ["mavidh", "promote", str(version.version), "--model", version.name]
    print(f"To make it the champion: {shlex.join(promote)}")
    return 0
