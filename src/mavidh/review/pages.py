"""What the pages share: their templates, and the mark that tells them from a user's own files."""

from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from mavidh.errors import MavidhError


def render(template: str, **values: Any) -> str:
    return _templates().get_template(template).render(**values)


def check_replaceable(path: Path, command: str) -> None:
    """A page is only written over an earlier one of the same command."""
    if path.is_dir():
        raise MavidhError(f"{path} is a folder, and --report takes the name of an HTML file.")
    if path.is_file() and path.stat().st_size:
        with path.open("rb") as file:
            if f'<meta name="generator" content="mavidh {command}">'.encode() not in file.read(200):
                raise MavidhError(
                    f"{path} exists and is not a page that `mavidh {command}` wrote. Choose another name."
                )


@cache
def _templates() -> Environment:
    loader = PackageLoader(__package__)
    return Environment(
        loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
