"""The paper's DenseNet as a bundle runs it, against eager PyTorch. Random weights cost the same time."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.measure import process, race, show
from mavidh.inference.graph import Graph

CALLS = 16
FILM = np.random.default_rng(0).random((1, 1, 224, 224), np.float32)


def float_and_int8(rounds: int) -> None:
    with TemporaryDirectory() as scratch:
        graphs = {kind: Path(scratch, f"{kind}.onnx") for kind in ("float", "int8")}
        with process() as worker:
            worker.submit(_export, *graphs.values()).result()
        contenders = {kind: partial(_graph, path) for kind, path in graphs.items()}
        times = race(contenders | {"eager": _eager}, rounds=rounds, items=CALLS)
    for kind in graphs:
        show(f"the DenseNet alone in {kind}, against eager", times[kind], times["eager"])


def _export(exact: Path, int8: Path) -> None:
    import torch
    import torchxrayvision as xrv

    from mavidh.cli.quiet import quieten_libraries
    from mavidh.training.export.int8 import quantise
    from mavidh.training.export.network import write_extractor
    from mavidh.training.extractors.densenet import Pathologies

    quieten_libraries()
    torch.save(xrv.models.DenseNet(), weights := exact.with_suffix(".pt"))
    write_extractor(Pathologies(weights=str(weights)), exact)
    quantise(exact, int8, [{"film": FILM}])


def _graph(path: Path) -> Callable:
    graph = Graph(path)
    return lambda: [graph(film=FILM) for _ in range(CALLS)]


def _eager() -> Callable:
    import torch
    import torchxrayvision as xrv

    network, film = xrv.models.DenseNet().eval(), torch.from_numpy(FILM) * 2048 - 1024
    return torch.inference_mode()(lambda: [network(film) for _ in range(CALLS)])
