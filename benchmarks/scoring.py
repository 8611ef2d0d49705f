"""From a file to its score: in a running process, and in a new one."""

import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import mavidh
from benchmarks.measure import race, race_commands, show

if TYPE_CHECKING:
    from mavidh.inference.answer import Answer

MAVIDH = Path(sys.executable).with_name("mavidh")


def in_process(model: str, files: list[Path], rounds: int) -> None:
    contenders = {way.__name__: partial(way, model, files) for way in (one_by_one, many, plain, eager)}
    times = race(contenders, rounds=rounds, items=len(files))
    for name, baseline in {"plain": "the plain stack", "eager": "our networks, eager"}.items():
        show(f"many files, against {baseline}", times["many"], times[name])
        show(f"one file at a time, against {baseline}", times["one_by_one"], times[name])


def new_process(model: str, files: list[Path], rounds: int) -> None:
    ours, theirs, usage = race_commands(
        [MAVIDH, "score", files[0], "--model", model],
        [sys.executable, "-m", "benchmarks.plain", files[0]],
        [MAVIDH, "--help"],
        rounds=rounds,
    )
    show("a new process scores one file", ours, theirs)
    print(f"| `mavidh --help` | {1000 * usage.median:.0f} ms | | |")  # too small a peak to measure


def one_by_one(model: str, files: list[Path]) -> Callable:
    pipeline = mavidh.load(model)
    return lambda: [scored(pipeline.score(file)) for file in files]


def many(model: str, files: list[Path]) -> Callable:
    pipeline = mavidh.load(model)
    return lambda: [scored(answer) for answer in pipeline.score_many(files)]


def plain(model: str, files: list[Path]) -> Callable:
    from benchmarks.plain import plain_stack

    score = plain_stack()
    return lambda: [score(str(file)) for file in files]


def eager(model: str, files: list[Path]) -> Callable:
    """The model's own networks and preprocessing, behind torchxrayvision's loader, in eager PyTorch."""
    import torch

    from benchmarks.plain import as_batch, load_grey
    from mavidh.cli.quiet import quieten_libraries
    from mavidh.imaging.preprocess import clean_lungs, isolate, lung_box, resize, segmenter_input
    from mavidh.stages.fine_tune import build_member
    from mavidh.stages.settings import Settings
    from mavidh.tasks.scale import ZONES
    from mavidh.tracking.runs import Run
    from mavidh.training.severity.fine_tuning.network import Ensemble
    from mavidh.training.severity.model import Targets

    quieten_libraries()
    manifest = mavidh.load(model).manifest
    recipe, settings = Settings.parse(Run(manifest.lineage["run"]).config()), manifest.preprocessing
    segmenter = recipe.segmenter.module.build().network.eval()
    if network := recipe.network:
        targets = Targets(manifest.task, manifest.head_columns, manifest.scales)
        served = [network.student] if network.student else network.members.values()
        extractor = Ensemble([build_member(member, targets) for member in served]).eval()
    elif recipe.student:
        extractor = recipe.student.network.build(channels=manifest.layout.width // len(ZONES)).eval()
    else:
        extractor = recipe.extractor.build()

    @torch.inference_mode()
    def score(file: Path) -> torch.Tensor:
        film = load_grey(str(file), settings.size)
        logits = segmenter(as_batch(segmenter_input(film, recipe.segmenter.size)))[0, 0]
        # A bundle holds graphs, not checkpoints. The untrained decoder is as slow, but needs an offset.
        lungs = clean_lungs(resize((logits - logits.min() + 3).sigmoid().numpy(), settings.size), settings)
        steps, weights = isolate(film, lungs, lung_box(lungs, settings), settings)
        picture, mask = (resize(layer, extractor.size) for layer in ([*steps.values()][-1], weights * 255))
        return extractor(as_batch(picture), as_batch(mask))

    return lambda: [score(file) for file in files]


def scored(answer: Answer) -> None:
    if answer.status != "ok":  # a refusal is quick, and would flatter the result
        raise RuntimeError(f"A film was refused: {answer.reason}")
