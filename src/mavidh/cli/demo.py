"""`mavidh demo`: the whole job on phantoms."""

import os
import re
import shlex
import shutil
import sys
from pathlib import Path

import click

from mavidh.cli import registry, training
from mavidh.project import project_root

NAME = "mavidh-demo"
_SCALE = "brixia"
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
    print("\nA rating task, on the champion's segmenter, screen and features:")
    rating_model = _train_rating_task(recipe)
    folder = project_root() / "outputs" / "demo"
    _score_new_phantoms(folder, rating_model)
    _print_next_commands(shlex.quote(os.path.relpath(folder)))
    return 0


def _train_rating_task(recipe: list[str]) -> str:
    """Gives its URI. It is not registered, so that the ICU score stays the candidate and the only model."""
    from mavidh.stages.settings import SECTIONS_OF
    from mavidh.tracking.store import client, experiment_id

    # Overrides of the parts that are taken, and of the ICU score's head, have done their work.
    spent = {"task", "int8", "start_from", "take"}.union(*SECTIONS_OF.values())
    kept = [word for word in recipe if re.split("[.=]", word.lstrip("+~"))[0] not in spent]
    task = [f"task={_SCALE}", f"start_from={NAME}", "evaluation.controls=[]"]
    training.main(
        "run", ["experiment=demo", *kept, *task, f"name={NAME}", "run_name=rating", "register=false"]
    )
    (run,) = client().search_runs([experiment_id(NAME)], "run_name = 'rating'", max_results=1)
    return f"runs:/{run.info.run_id}"


def _score_new_phantoms(folder: Path, rating_model: str) -> None:
    import mavidh
    from mavidh.data.phantoms import draw_phantom
    from mavidh.inference.batch import write_picture
    from mavidh.text_table import align

    champion, rater = mavidh.load(NAME), mavidh.load(rating_model)
    rows = [["three new phantoms", "ICU score", "decision", "Brixia, of 18", "as drawn"]]
    for name, severity in _SEVERITIES.items():
        path, phantom = folder / f"{name}.png", draw_phantom(1_000, severity=severity)
        write_picture(phantom.pixels, path)
        answer, rated = champion.score(path), rater.score(path)
        figures = [answer.reason or f"{answer.score:.3f}", answer.decision]
        figures += [rated.reason or f"{rated.ratings[_SCALE]:.1f}", f"{sum(phantom.zones):g}"]
        rows.append([os.path.relpath(path), *figures])
    print(f"\n{align(rows)}")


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
