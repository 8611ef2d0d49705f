"""A model as one zip file. It may come from anyone, so nothing in it is trusted until it is checked."""

import json
import re
import shutil
import stat
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

from mavidh.errors import MavidhError
from mavidh.inference.bundle import MANIFEST, sha256

BUNDLE = "bundle"  # the folder's name in a file, among a run's artifacts, and among a model's
CONTENTS = "contents.json"
FORMAT_VERSION = 1
MAX_BYTES = 4 * 10**9  # unpacked; ONNX allows a graph 2 GB
_MAX_OTHER_BYTES = 200 * 10**6  # of a file that is no graph
_MAX_FILES = 1000
# Data only, and at most one folder deep.
_NAME = re.compile(r"(\w[\w-]{0,99}/)?\w[\w-]{0,99}\.(onnx|npz|json|png|csv|html)", re.ASCII)
# The zip reader and its decompressor have no common error.
_DAMAGE = (BadZipFile, EOFError, RuntimeError, ValueError, zlib.error)


def is_archive(model: str) -> bool:
    """By its name alone, so that a missing file is not taken for a registered model."""
    return model.lower().endswith(".zip") and not model.startswith(("models:/", "runs:/"))


def write_archive(folder: Path, file: Path) -> None:
    """`file` appears whole or not at all, and only if `unpacked` would take it."""
    names = sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())
    contents = {"format_version": FORMAT_VERSION, "files": {name: sha256(folder / name) for name in names}}
    file.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=file.parent) as scratch:
        partial = Path(scratch, file.name)
        with ZipFile(partial, "w", ZIP_DEFLATED, strict_timestamps=False) as zipped:
            zipped.writestr(CONTENTS, json.dumps(contents, indent=2))
            for name in names:
                zipped.write(folder / name, name)
            _check_members(zipped.infolist(), str(file))
        partial.replace(file)


@contextmanager
def unpacked(file: Path, title: str) -> Iterator[Path]:
    """A checked copy of the file's contents, which lasts for the block. Messages call the file `title`."""
    if not file.is_file():
        raise MavidhError(f"There is no file {title}.")
    with TemporaryDirectory() as scratch:
        try:
            _unpack(file, Path(scratch), title)
            _check_hashes(Path(scratch), title)
            _check_bundle(Path(scratch, BUNDLE), title)
        except (*_DAMAGE, KeyError, TypeError, AttributeError) as error:
            raise MavidhError(f"{title} is damaged, or `mavidh export` did not write it: {error}") from error
        except OSError as error:
            raise MavidhError(f"Cannot unpack {title}: {error}") from error
        yield Path(scratch)


def check_size(size: int, title: str, limit: int | None = None) -> None:
    if size > (limit := limit or MAX_BYTES):
        raise MavidhError(f"{title} is too large: {size / 1e6:,.0f} MB, where {limit / 1e6:,.0f} is allowed.")


def _unpack(file: Path, folder: Path, title: str) -> None:
    check_size(file.stat().st_size, title)
    with ZipFile(file) as zipped:
        members = [member for member in zipped.infolist() if not member.is_dir()]
        _check_members(members, title)
        for member in members:
            (target := folder / member.filename).parent.mkdir(exist_ok=True)
            # The reader stops at the size that the member declares, so the limits hold if that is a lie.
            with zipped.open(member) as source, target.open("xb") as copy:
                shutil.copyfileobj(source, copy)


def _check_members(members: list[ZipInfo], title: str) -> None:
    if len(members) > _MAX_FILES:
        raise MavidhError(f"{title} is too large: {len(members)} files, where {_MAX_FILES} are allowed.")
    if CONTENTS not in (names := {member.filename for member in members}):
        raise MavidhError(f"{title} has no {CONTENTS}, so `mavidh export` did not write it.")
    if len(names) < len(members):
        raise MavidhError(f"{title} is refused: it has two files of one name.")
    check_size(sum(member.file_size for member in members), f"{title}, unpacked,")
    for member in members:
        if not _NAME.fullmatch(member.filename) or stat.S_ISLNK(member.external_attr >> 16):
            raise MavidhError(
                f"{title} is refused: {member.filename[:200]!r} is a link, a path that leaves the archive,"
                " or a kind of file that no model holds."
            )
        if member.compress_type not in (ZIP_STORED, ZIP_DEFLATED):  # the others unpack in unbounded pieces
            raise MavidhError(f"{title} is refused: {member.filename} is compressed with other than Deflate.")
        if not member.filename.endswith(".onnx"):
            check_size(member.file_size, f"{member.filename} in {title}", _MAX_OTHER_BYTES)


def _check_hashes(folder: Path, title: str) -> None:
    contents = json.loads((folder / CONTENTS).read_bytes())
    if (version := contents["format_version"]) != FORMAT_VERSION:
        raise MavidhError(f"{title} has format {version!r}; upgrade mavidh to read it.")
    files = (path for path in folder.rglob("*") if path.is_file() and path != folder / CONTENTS)
    found, listed = {path.relative_to(folder).as_posix(): sha256(path) for path in files}, contents["files"]
    if wrong := [name for name in sorted(found | listed) if found.get(name) != listed.get(name)]:
        raise MavidhError(f"{title} is damaged: {wrong[0]!r} is missing, added or changed.")


def _check_bundle(bundle: Path, title: str) -> None:
    """Opening a bundle reads each path that its manifest names, and unpacks its arrays."""
    if json.loads((bundle / MANIFEST).read_bytes())["files"].keys() != {
        path.name for path in bundle.iterdir() if path.name != MANIFEST
    }:
        raise MavidhError(f"{title} is refused: its manifest names other files than its bundle holds.")
    for arrays in bundle.glob("*.npz"):
        with ZipFile(arrays) as zipped:
            size = sum(member.file_size for member in zipped.infolist())
        check_size(size, f"{arrays.name} in {title}, unpacked,", _MAX_OTHER_BYTES)
