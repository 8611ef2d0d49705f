"""Read a prepared film again, and make sure that it is the one that was checked.

Results are cached under a film's digest, so any other content would spoil them for good.
"""

import hashlib
from pathlib import Path
from typing import Any

from mavidh.data.mask_sets.files import mask_bytes, mask_paths
from mavidh.errors import MavidhError

_ADVICE = "Run the command again once it is back: finished work is kept."


class ChangedFileError(MavidhError):
    """Not a `Refusal`: it says nothing about the picture, and must never be cached."""


def film_bytes(film: Any) -> bytes:
    """`film` is a row of a prepared table, from `itertuples`. A mask set's has its masks checked too."""
    try:
        content = Path(film.file).read_bytes()
    except OSError as error:
        raise ChangedFileError(f"{film.file} can no longer be read: {error.strerror}. {_ADVICE}") from error
    if _sha256(content) != getattr(film, "film_digest", film.digest):
        raise ChangedFileError(f"{film.file} has changed since the data was checked. {_ADVICE}")
    if hasattr(film, "film_digest"):
        digests = [film.film_digest, *map(_sha256, mask_bytes(film.masks))]
        if _sha256("".join(digests).encode()) != film.digest:
            masks = " or ".join(mask_paths(film.masks)) or f"The mask of {film.file}"
            raise ChangedFileError(f"{masks} has changed since the data was checked. {_ADVICE}")
    return content


def _sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
