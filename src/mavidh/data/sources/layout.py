"""Where the public data sets lie inside the data folder."""

from pathlib import Path

from mavidh.errors import MavidhError


def public_path(data_dir: str | Path, relative: str) -> Path:
    """The absolute path of a file or folder that `mavidh download` provides, which must be there."""
    path = Path(data_dir).expanduser().resolve() / relative
    if not path.exists():
        raise MavidhError(
            f"{path} is missing. Point data_dir at the public data, or fetch it with `mavidh download`."
        )
    return path


def find_public(data_dir: str | Path, source: str, name: str, *, without: str) -> list[Path]:
    """Whatever is called `name` under a source's folder, however its archive was unpacked.

    `without` is the override that trains without the source.
    """
    root = Path(data_dir).expanduser().resolve() / source
    found = sorted(path for path in root.rglob(name) if "__MACOSX" not in path.parts)
    if not found:
        raise MavidhError(
            f"{root} has no {name}. Fetch it with `mavidh download --only {source}`,"
            f" or train without it: add {without}"
        )
    return found


def absent_ratings_note(table: str, source: str) -> str:
    return (
        f"ratings/{table} is missing, so its ratings are neither learnt nor reported on."
        f" `mavidh download --only {source}` fetches it."
    )
