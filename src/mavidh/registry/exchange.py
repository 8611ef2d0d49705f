"""From a model in one store to a file, and from that to a version in another store."""

import re
import shutil
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from mlflow.entities.model_registry import ModelVersion

from mavidh.errors import MavidhError
from mavidh.inference.bundle import MANIFEST, seal, sha256
from mavidh.inference.manifest import Manifest
from mavidh.registry.anonymous import local_paths, without_paths
from mavidh.registry.backup import back_up, version_run
from mavidh.registry.dossier import Record, log_dossier, write_dossier, write_record
from mavidh.registry.model_names import DEFAULT_NAME
from mavidh.registry.versions import HELPER_SUFFIXES, find_version, register_bundle, versions
from mavidh.serving.archive import BUNDLE, CONTENTS, write_archive
from mavidh.serving.locate import REGISTERED, bundle_in, is_exported, model_folder, open_folder
from mavidh.tracking.runs import Run
from mavidh.tracking.transfer import run_or_copy

IMPORTED = "imported"  # a version's tag: the hash of its file's list of contents
_NAME = re.compile(r"\w[\w. -]{0,99}")


def export_model(uri: str, file: Path, *, tables: bool) -> list[str]:
    """Gives the names in the file, other than the bundle's. `tables` are the rows of single films."""
    if is_exported(uri):
        raise MavidhError(f"{uri} is an exported model already.")
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        with model_folder(uri) as model:
            manifest = open_folder(model).manifest
            _copy_bundle(bundle_in(model), manifest, folder / BUNDLE)
        named = REGISTERED.fullmatch(uri)
        version = find_version(named["name"], named["version"] or named["alias"]) if named else None
        if run := _run_of(version, manifest):
            write_dossier(folder, run, version, manifest.scales, tables=tables)
        else:
            name = version.name if version else manifest.lineage.get("name", "")
            write_record(Record(name, None, False, {}, {}), folder)
        write_archive(folder, file)
        names = (path.relative_to(folder) for path in sorted(folder.rglob("*.*")))
        return [name.as_posix() for name in names if name.parts[0] != BUNDLE]


def import_model(source: str, name: str | None) -> tuple[ModelVersion, bool]:
    """The version that holds the exported model, and whether it is new. A new one is the candidate.

    The version is packed with this installation's code: the file holds none.
    """
    if not is_exported(source):
        raise MavidhError(f"{source} is no FILE.zip that `mavidh export` wrote, and no hf://OWNER/NAME.")
    with model_folder(source) as folder:
        manifest = open_folder(folder).manifest
        name = name or Record.read(folder).name or DEFAULT_NAME
        if not _NAME.fullmatch(name) or name.endswith(HELPER_SUFFIXES):
            raise MavidhError(f"A model cannot be called {name!r}: give another --name.")
        tags = {IMPORTED: sha256(folder / CONTENTS)}
        if same := [version for version in versions(name) if version.tags.get(IMPORTED) == tags[IMPORTED]]:
            return same[-1], False
        command = f"mavidh import {source if '://' in source else Path(source).name}"
        run = log_dossier(folder, folder / BUNDLE, manifest, name=name, command=command)
        version = register_bundle(run, folder / BUNDLE, name, tags)
    back_up(version)
    return version, True


def _run_of(version: ModelVersion | None, manifest: Manifest) -> Run | None:
    if version is None:
        return run_or_copy(str(manifest.lineage.get("run")))
    with suppress(MavidhError):
        return version_run(version)
    return None


def _copy_bundle(bundle: Path, manifest: Manifest, copy: Path) -> None:
    """Only what the manifest vouches for. A label set of the user's own may have put a path in that."""
    copy.mkdir()
    for name in (MANIFEST, *manifest.files):
        shutil.copyfile(bundle / name, copy / name)
    if (lineage := without_paths(manifest.lineage, local_paths(manifest.lineage))) != manifest.lineage:
        seal(copy, replace(manifest, lineage=lineage))
