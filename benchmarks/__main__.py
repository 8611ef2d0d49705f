"""Prints a Markdown table. Run it on an idle machine, in a project that has a real model."""

import argparse
from itertools import cycle, islice
from pathlib import Path

from benchmarks import (
    commands,
    crowd,
    densenet,
    duplicates,
    inputs,
    scoring,
    serving,
    site_commands,
    training,
)

FILMS_PER_ROUND = 32  # enough to keep eight clients busy


def main() -> None:
    parts = {
        "scoring": lambda: scoring.in_process(options.model, files(), options.rounds),
        "start": lambda: scoring.new_process(options.model, files(), options.rounds),
        "serving": lambda: serving.served(options.model, files(), options.rounds),
        "crowd": lambda: crowd.at_the_limits(options.model),
        "inputs": lambda: inputs.input_kinds(options.model, files()[0], options.rounds),
        "densenet": lambda: densenet.float_and_int8(options.rounds),
        "commands": lambda: commands.scaling(options.patients),
        "site": lambda: site_commands.scaling(options.phantom_model, options.patients // 2),
        "duplicates": duplicates.scaling,
        "training": lambda: training.time_to_dice(
            options.data_dir, options.masks, options.dice, options.recipes, options.patience
        ),
    }
    parser = argparse.ArgumentParser("benchmarks", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=parts, help="default: all")
    parser.add_argument("--model", default="models:/mavidh@candidate")
    parser.add_argument("--phantom-model", default="mavidh-demo", help="for `site`: what `mavidh demo` made")
    parser.add_argument("--data-dir", type=Path, default=Path("data"))
    parser.add_argument("--films", type=Path, help="a folder of 2000 px JPEGs; default: DATA_DIR/full-size")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument(
        "--patients", type=int, default=48, help="in the smaller training cohort of `commands`"
    )
    parser.add_argument(
        "--dice", nargs="+", type=float, default=[0.94, 0.95, 0.955, 0.96], help="targets of `training`"
    )
    parser.add_argument("--masks", default="covid_qu_ex", help="the mask set of `training`")
    parser.add_argument(
        "--recipes",
        nargs="+",
        default=["segmenter=resnet", "segmenter=mobilenet"],
        help="ours in `training`: each a string of overrides",
    )
    parser.add_argument(
        "--patience", type=float, default=4, help="the baseline's time limit, as a multiple of ours"
    )
    options = parser.parse_args()

    def files() -> list[Path]:
        folder = options.films or options.data_dir / "full-size"
        if not (found := sorted(folder.glob("*.jp*g"))):
            parser.error(f"{folder} has no JPEGs: give --films")
        return list(islice(cycle(found), FILMS_PER_ROUND))

    print(
        "| work | ours: median (range), peak memory | baseline | baseline / ours |\n| --- | --- | --- | --- |"
    )
    for part in options.only:
        parts[part]()


if __name__ == "__main__":
    main()
