"""`mavidh demo`: the whole job on phantoms."""

import os
import shlex
import shutil
import sys
from pathlib import Path

import click

from mavidh.cli import registry, training
from mavidh.project import project_root

NAME = "mavidh-demo"
_SEVERITIES = {"clear": 0.0, "moderate": 0.5, "severe": 0.95}


@click.command()
@click.argument("overrides", nargs=-1, metavar="[KEY=VALUE]...")
@click.option("--config-dir", metavar="DIR", help="a folder of your own options, laid out as conf/")
def demo(overrides: tuple[str, ...], config_dir: str | None) -> int:
    """Train, evaluate, promote and score, on drawn chests. Overrides are as for `run` and `promote`."""
    gate = [each for each in overrides if each.startswith(("gate=", "gate."))]
    recipe = [each for each in overrides if each not in gate]
    recipe += ["--config-dir", config_dir] if config_dir else []
    # The name comes last: a model of phantoms must never become a real model's champion.
    training.main("run", ["experiment=demo", *recipe, f"name={NAME}", "register=true"])
    print()
    ctx = click.get_current_context()
    if status := ctx.invoke(registry.promote, words=gate, model=NAME, reason="the demo"):
        return status
    folder = project_root() / "outputs" / "demo"
    _score_new_phantoms(folder)
    _print_next_commands(shlex.quote(os.path.relpath(folder)))
    return 0


def _score_new_phantoms(folder: Path) -> None:
    import mavidh
    from mavidh.data.phantoms import draw_phantom
    from mavidh.inference.batch import write_picture

    pipeline = mavidh.load(NAME)
    print("\nThe champion's scores for three new phantoms:")
    for name, severity in _SEVERITIES.items():
        path = folder / f"{name}.png"
        write_picture(draw_phantom(1_000, severity=severity).pixels, path)
        answer = pipeline.score(path)
        print(f"  {os.path.relpath(path):28}", answer.reason or f"{answer.score:.3f}")


def _print_next_commands(folder: str) -> None:
    from mavidh.text_table import align

    commands = {
        "mavidh ui": "the runs, figures and registry",
        "mavidh models": "the versions and their history",
        f"mavidh score {folder} --model {NAME}": "a CSV row for each film",
        f"mavidh serve --model {NAME}": "a REST server that follows the champion",
        "mavidh download": "the public data, and then the real study:",
        "mavidh run experiment=study data_dir=data": "",
    }
    activate = Path(sys.executable).with_name("activate")
    # `make demo` puts the environment on PATH for itself alone.
    if activate.is_file() and not (os.environ.get("VIRTUAL_ENV") and shutil.which("mavidh")):
        commands = {f"source {shlex.quote(os.path.relpath(activate))}": ""} | commands
    print("\nThese are phantoms: their figures say nothing about real films. Next:")
    print(align([["", command, purpose and f"# {purpose}"] for command, purpose in commands.items()]))
