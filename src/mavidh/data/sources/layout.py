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
