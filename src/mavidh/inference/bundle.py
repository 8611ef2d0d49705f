"""The bundle: a folder of ONNX graphs and plain arrays, and the manifest that vouches for them."""

import hashlib
import json
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from mavidh.errors import MavidhError
from mavidh.imaging.preprocess import Preprocessing

FORMAT_VERSION = 1
MANIFEST = "manifest.json"


class BundleError(MavidhError):
    """The bundle cannot be trusted to give the scores that it was evaluated with."""


@dataclass(frozen=True)
class Manifest:
    """Released bundles must keep opening: a new field, here or in `Preprocessing`, needs a default."""

    preprocessing: Preprocessing
    findings: list[str]  # names of the scorer's inputs; empty where they have no meaning of their own
    threshold: float  # scores from here up count as severe
    lineage: dict[str, Any]
    int8: bool = False  # whether a network is quantised
    files: dict[str, str] = field(default_factory=dict)
    intended_use: str = "Research on frontal chest radiographs. Not a medical device, and not for diagnosis."

    def checksum(self) -> str:
        return _checksum(asdict(self))


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def seal(folder: Path, draft: Manifest) -> None:
    """Make a bundle of the files in `folder`."""
    files = {path.name: sha256(path) for path in sorted(folder.iterdir()) if path.name != MANIFEST}
    manifest = replace(draft, files=files)
    fields = {"format_version": FORMAT_VERSION, "checksum": manifest.checksum(), **asdict(manifest)}
    (folder / MANIFEST).write_text(json.dumps(fields, indent=2))


def open_bundle(folder: Path) -> Manifest:
    """The manifest, once its format, its own checksum and every file's hash have been checked."""
    try:
        fields = json.loads((folder / MANIFEST).read_bytes())
        if (version := fields.pop("format_version")) != FORMAT_VERSION:
            raise BundleError(f"{folder} has bundle format {version}; upgrade mavidh to read it")
        if fields.pop("checksum") != _checksum(fields):
            raise BundleError(f"{folder / MANIFEST} is damaged or was edited: its checksum does not match")
        manifest = Manifest(**fields | {"preprocessing": Preprocessing(**fields["preprocessing"])})
        damaged = [name for name, digest in manifest.files.items() if sha256(folder / name) != digest]
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise BundleError(f"{folder} is not a whole bundle: {error}") from error
    if damaged:
        raise BundleError(f"{folder / damaged[0]} is damaged: its hash is not the manifest's")
    return manifest


def _checksum(fields: dict[str, Any]) -> str:
    return hashlib.sha256(json.dumps(fields, sort_keys=True).encode()).hexdigest()
