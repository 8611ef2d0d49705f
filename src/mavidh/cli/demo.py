"""`mavidh demo`: the whole job on phantoms."""

import os
import sys
from pathlib import Path

from mavidh.cli import training
from mavidh.cli.main import Parser
from mavidh.project import project_root

MODEL = "models:/mavidh-demo@candidate"


def main(command: str, arguments: list[str]) -> int:
    parser = Parser("mavidh demo", description="Train, evaluate, register and score, on drawn chests.")
    parser.add_argument("overrides", nargs="*", metavar="KEY=VALUE", help="as for `mavidh run`")
    training.main("run", ["experiment=demo", *parser.parse_args(arguments).overrides])
    _score_new_phantoms(project_root() / "outputs" / "demo")
    script = Path(sys.executable).with_name("activate")
    activate = f"  source {os.path.relpath(script)}\n" if script.is_file() else ""
    print(
        "\nThese are phantoms: their figures say nothing about real films. Next:\n"
        f"{activate}"
        "  mlflow ui                                                          # look at the runs\n"
        f"  mlflow models serve -m {MODEL} --env-manager local\n"
        "  mavidh download && mavidh run experiment=study data_dir=data       # the real study"
    )
    return 0


def _score_new_phantoms(folder: Path) -> None:
    import mavidh
    from mavidh.data.phantoms import draw_phantom
    from mavidh.inference.batch import write_picture

    pipeline = mavidh.load(MODEL)
    print("\nScores of three new phantoms:")
    for name, severity in {"clear": 0.0, "moderate": 0.5, "severe": 0.95}.items():
        path = folder / f"{name}.png"
        write_picture(draw_phantom(1_000, severity=severity).pixels, path)
        answer = pipeline.score(path)
        print(f"  {path.relative_to(project_root())!s:28}", answer.reason or f"{answer.score:.3f}")
