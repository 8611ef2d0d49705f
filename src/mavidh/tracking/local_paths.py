"""Keep this machine's paths out of a run's parameters and `config.json`, which people copy and pass on."""

import hashlib
from collections.abc import Callable, Mapping
from pathlib import PurePosixPath
from typing import Any


def shorten_paths(config: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, str]]:
    """The config with `/data/ward.csv` as `(local 3f9a1c)/ward.csv`, and the full path for each of those."""
    full_paths = {}

    def shorten(text: str) -> str:
        if not text.startswith(("/", "~/")):
            return text
        # The digest tells two files of one name apart, within a run and between runs.
        digest = hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()[:6]
        short = f"(local {digest})/{PurePosixPath(text).name}"
        full_paths[short] = text
        return short

    return map_text(config, shorten), full_paths


def restore_paths(config: Mapping[str, Any], full_paths: Mapping[str, str]) -> dict[str, Any]:
    return map_text(config, lambda text: full_paths.get(text, text))


def map_text(node: Any, change: Callable[[str], str]) -> Any:
    """Nested settings, with `change` applied to each value that is text."""
    if isinstance(node, Mapping):
        return {key: map_text(value, change) for key, value in node.items()}
    if isinstance(node, list):
        return [map_text(value, change) for value in node]
    return change(node) if isinstance(node, str) else node
