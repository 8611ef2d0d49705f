"""The bundle: a folder of ONNX graphs and plain arrays, and the manifest that vouches for them."""

import hashlib
import json
from dataclasses import asdict, dataclass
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
    preprocessing: Preprocessing
    findings: list[str]  # names of the scorer's inputs; empty where they have no meaning of their own
    threshold: float  # scores from here up count as severe
    lineage: dict[str, Any]
    files: dict[str, str]
    intended_use: str = "Research on frontal chest radiographs. Not a medical device, and not for diagnosis."


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def seal(
    folder: Path, *, preprocessing: Preprocessing, findings: list[str], threshold: float, lineage: dict
) -> None:
    """Make a bundle of the files in `folder`."""
    files = {path.name: sha256(path) for path in sorted(folder.iterdir()) if path.name != MANIFEST}
    manifest = Manifest(preprocessing, findings, threshold, lineage, files)
    (folder / MANIFEST).write_text(
        json.dumps({"format_version": FORMAT_VERSION, **asdict(manifest)}, indent=2)
    )


def open_bundle(folder: Path) -> Manifest:
    """The manifest, once its format and every file's hash have been checked."""
    try:
        fields = json.loads((folder / MANIFEST).read_bytes())
        if (version := fields.pop("format_version")) != FORMAT_VERSION:
            raise BundleError(f"{folder} has bundle format {version}; upgrade mavidh to read it")
        manifest = Manifest(**fields | {"preprocessing": Preprocessing(**fields["preprocessing"])})
        damaged = [name for name, digest in manifest.files.items() if sha256(folder / name) != digest]
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise BundleError(f"{folder} is not a whole bundle: {error}") from error
    if damaged:
        raise BundleError(f"{folder / damaged[0]} is damaged: its hash is not the manifest's")
    return manifest
