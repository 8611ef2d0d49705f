"""The tensors of a whole pickled model, read without running any code that the file names."""

import pickle
import warnings
from collections.abc import Iterator
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import torch

_TRUSTED = {
    ("collections", "OrderedDict"),
    ("torch._utils", "_rebuild_parameter"),
    ("torch._utils", "_rebuild_tensor_v2"),
}


class _Placeholder:
    """Stands in for every other class and function, and only keeps their state."""

    dump_patches = False  # torch asks this of each class in a file of its older format

    def __init__(self, *arguments: Any):
        pass

    def __setstate__(self, state: Any) -> None:
        self.state = state


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        return super().find_class(module, name) if (module, name) in _TRUSTED else _Placeholder


def read_weights(path: Path) -> dict[str, torch.Tensor]:
    """The state dict of the model in `path`.

    `torch.load(weights_only=True)` refuses whole models, which is how torchxrayvision saves its own.
    """
    module = SimpleNamespace(
        __name__=__name__, Unpickler=_Unpickler, load=lambda f, **_: _Unpickler(f).load()
    )
    with warnings.catch_warnings(action="ignore"):  # old files compare each class's source with today's
        model = torch.load(path, map_location="cpu", pickle_module=module, weights_only=False)
    return dict(_tensors(model.state, ""))


def _tensors(state: dict[str, Any], prefix: str) -> Iterator[tuple[str, torch.Tensor]]:
    for name, tensor in (state["_parameters"] | state["_buffers"]).items():
        yield prefix + name, tensor
    for name, child in state["_modules"].items():
        yield from _tensors(child.state, f"{prefix}{name}.")
