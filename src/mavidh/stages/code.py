"""Digests of code, so that a cached result does not outlive the code that made it."""

import ast
from collections.abc import Iterator
from functools import cache
from inspect import getfile
from pathlib import Path

from hydra.utils import get_object

import mavidh
from mavidh.errors import MavidhError
from mavidh.inference.bundle import sha256
from mavidh.stages.cache import digest
from mavidh.stages.target import Target
from mavidh.tracking.provenance import CODE_HASH

PACKAGE = Path(mavidh.__file__).parent

# These store, show or report results, and change none. What `prepare` makes counts by the data's hashes.
# A module that is missing from this list costs a needless rebuild, never a stale result.
_NOT_FOLLOWED = (
    *("errors", "progress", "project", "registry", "serving", "tracking"),
    *("evaluation.report", "evaluation.tables", "inference.explanation"),
    *("stages.cache", "stages.code", "stages.left_out", "stages.parts", "stages.prepare"),
    *("stages.settings", "stages.target"),
)


def code_digest(*modules: str) -> str:
    """Of these modules of the package, and of all that they import from it, directly or not."""
    return digest([_sha256(file) for file in code_files(*modules)])


def code_files(*modules: str) -> list[Path]:
    found: set[Path] = set()
    waiting = [file for module in modules for file in _files(module)]
    while waiting:
        if (file := waiting.pop()) not in found:
            found.add(file)
            waiting += _imported_files(file)
    return sorted(found)


def target_digests(*targets: Target | None) -> list[str]:
    """Of the code behind each `_target_`. Outside this package, that is the one file that defines it."""
    return [_target_digest(path) for target in targets if target for path in target.paths]


def _target_digest(path: str) -> str:
    if path.startswith("mavidh."):
        return code_digest(path)
    try:
        return sha256(Path(getfile(get_object(path))))
    except (ImportError, TypeError, ValueError) as error:
        raise MavidhError(f"{path} is no Python class or function: {error}") from error


@cache
def code_tags() -> dict[str, str]:
    """Tells code apart where a commit cannot: in a wheel, or with uncommitted changes."""
    return {CODE_HASH: digest([_sha256(file) for file in sorted(PACKAGE.glob("**/*.py"))])}


_sha256 = cache(sha256)


def _files(name: str) -> list[Path]:
    """Of the module that holds a dotted name. A package counts whole: it may run a file it never imports."""
    parts = name.split(".")[1:]
    for end in range(len(parts), 0, -1):
        path = PACKAGE.joinpath(*parts[:end])
        if path.with_suffix(".py").is_file():
            return [path.with_suffix(".py")]
        if path.is_dir():
            return list(path.rglob("*.py"))
    return []


@cache
def _imported_files(file: Path) -> list[Path]:
    skipped = tuple(f"mavidh.{name}." for name in _NOT_FOLLOWED)
    names = (name for name in _imports(ast.parse(file.read_bytes())) if name.startswith("mavidh."))
    return [imported for name in names if not f"{name}.".startswith(skipped) for imported in _files(name)]


def _imports(node: ast.AST) -> Iterator[str]:
    """Those inside functions too, as torch's users are imported late."""
    if isinstance(node, ast.Import):
        yield from (alias.name for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        yield from (f"{node.module}.{alias.name}" for alias in node.names)
    elif not isinstance(node, ast.expr):
        for child in ast.iter_child_nodes(node):
            yield from _imports(child)
