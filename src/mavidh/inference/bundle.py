"""The bundle: a folder of ONNX graphs and plain arrays, and the manifest that vouches for them."""

import hashlib
import json
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from mavidh.errors import MavidhError
from mavidh.inference.manifest import Manifest
from mavidh.tasks.scale import built_in_scales

FORMAT_VERSION = 2
MANIFEST = "manifest.json"
FINDINGS = "findings.npz"


class BundleError(MavidhError):
    """The bundle cannot be trusted to give the scores that it was evaluated with."""


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def seal(folder: Path, draft: Manifest) -> None:
    """Make a bundle of the files in `folder`."""
    files = {path.name: sha256(path) for path in sorted(folder.iterdir()) if path.name != MANIFEST}
    fields = asdict(replace(draft, files=files))
    del fields["checksum"]
    # The order of a scale's regions is that of the columns, so keys are sorted only for the checksum.
    stored = {"format_version": FORMAT_VERSION, "checksum": _checksum(fields), **fields}
    (folder / MANIFEST).write_text(json.dumps(stored, indent=2))


def open_bundle(folder: Path) -> Manifest:
    """The manifest, once its format, its own checksum and every file's hash have been checked."""
    try:
        fields = json.loads((folder / MANIFEST).read_bytes())
        if (version := fields.pop("format_version")) not in (1, FORMAT_VERSION):
            raise BundleError(f"{folder} has bundle format {version}; upgrade mavidh to read it")
        if (checksum := fields.pop("checksum")) != _checksum(fields):
            raise BundleError(f"{folder / MANIFEST} is damaged or was edited: its checksum does not match")
        if damaged := [name for name, digest in fields["files"].items() if sha256(folder / name) != digest]:
            raise BundleError(f"{folder / damaged[0]} is damaged: its hash is not the manifest's")
        return Manifest.parse(
            (_from_format_1(fields, folder) if version == 1 else fields) | {"checksum": checksum}
        )
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise BundleError(f"{folder} is not a whole bundle: {error}") from error


def _from_format_1(fields: dict[str, Any], folder: Path) -> dict[str, Any]:
    """Its task was binary, and any findings that it learnt were on built-in scales."""
    with np.load(folder / FINDINGS) as arrays:
        learnt = set(fields["findings"] if arrays["weights"].size else [])
    scales = [asdict(scale) for scale in built_in_scales().values() if learnt & scale.ranges.keys()]
    return fields | {
        "task": {"scale": None},
        "scales": scales,
        "calibration": None,
        "layout": None,
        "parts": {},
    }


def _checksum(fields: dict[str, Any]) -> str:
    return hashlib.sha256(json.dumps(fields, sort_keys=True).encode()).hexdigest()
