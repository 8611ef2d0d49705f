"""A class or function that the settings name, with its arguments."""

from collections.abc import Iterator, Mapping
from typing import Any, Self

from hydra.errors import InstantiationException
from hydra.utils import instantiate
from pydantic import RootModel, model_validator
from pydantic_core import PydanticCustomError

from mavidh.blame import note_target
from mavidh.errors import MavidhError

MISSING = "???"  # what Hydra leaves in place of a value that the user must give
_MAY_BE_NULL = ("weights", "options")  # among the arguments of mavidh's own networks


class Target(RootModel[dict[str, Any]]):
    """A node with a `_target_`. Its arguments may be such nodes too."""

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if not isinstance(self.root.get("_target_"), str):
            raise PydanticCustomError("missing", "", {"key": "_target_"})
        for prefix, node in _nodes(self.root):
            is_ours = str(node.get("_target_")).startswith("mavidh.training.")  # others judge for themselves
            for name, value in node.items():
                if value == MISSING:
                    raise PydanticCustomError("not_given", "", {"key": prefix + name})
                if value is None and (name == "_target_" or (is_ours and name not in _MAY_BE_NULL)):
                    raise PydanticCustomError("null", "", {"key": prefix + name})
        return self

    @property
    def paths(self) -> list[str]:
        """The dotted names of all that it calls, its own first."""
        return [str(node["_target_"]) for _, node in _nodes(self.root) if "_target_" in node]

    def build(self, **arguments: Any) -> Any:
        """Call it. What it raises is the user's to mend, so Hydra's wrapping comes off."""
        for path in self.paths:
            note_target(path)
        try:
            # Added as a partial's arguments, since Hydra would turn dataclasses into configs.
            made = instantiate({**self.root, "_partial_": True}, _convert_="all")
            return made if self.root.get("_partial_") else made(**arguments)
        except MavidhError, MemoryError:
            raise
        except Exception as error:
            cause = (
                error.__cause__ if isinstance(error, InstantiationException) and error.__cause__ else error
            )
            message = cause if isinstance(cause, MavidhError) else f"{self.paths[0]}: {cause}"
            raise MavidhError(message) from error


def _nodes(node: Any, prefix: str = "") -> Iterator[tuple[str, Mapping[str, Any]]]:
    if isinstance(node, Mapping):
        yield prefix, node
    if isinstance(node, Mapping | list):
        for name, value in node.items() if isinstance(node, Mapping) else enumerate(node):
            yield from _nodes(value, f"{prefix}{name}.")
