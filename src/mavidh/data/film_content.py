"""Read a prepared film again, and make sure that it is the one that was checked.

Results are cached under a film's digest, so any other content would spoil them for good.
"""

import hashlib
from pathlib import Path
from typing import Any

from mavidh.data.mask_sets.files import lay_on_film, mask_paths, masks_digest, read_parts
from mavidh.errors import MavidhError
from mavidh.imaging.film import Film
from mavidh.imaging.masks import Mask

_ADVICE = "Run the command again once it is back: finished work is kept."


class ChangedFileError(MavidhError):
    """Not a `Refusal`: it says nothing about the picture, and must never be cached."""


def film_bytes(film: Any) -> bytes:
    """`film` is a row of a prepared table, from `itertuples`. A mask set's has its masks checked too."""
    try:
        content = Path(film.file).read_bytes()
    except OSError as error:
        raise ChangedFileError(f"{film.file} can no longer be read: {error.strerror}. {_ADVICE}") from error
    if hashlib.sha256(content).hexdigest() != getattr(film, "film_digest", film.digest):
        raise ChangedFileError(f"{film.file} has changed since the data was checked. {_ADVICE}")
    if hasattr(film, "film_digest") and masks_digest(film.film_digest, film.masks) != film.digest:
        raise _changed(film.masks, film.file)
    return content


def opacity_mask(row: Any, film: Film) -> Mask:
    """The opaque parts of a mask set's row, on the `pixels` of the film that was read from it."""
    if masks_digest("", row.opacities) != row.opacity_digest:
        raise _changed(row.opacities, row.file)
    return lay_on_film(read_parts(row.opacities, row.file), film)


def _changed(masks: str, file: str) -> ChangedFileError:
    named = " or ".join(mask_paths(masks)) or f"The mask of {file}"
    return ChangedFileError(f"{named} has changed since the data was checked. {_ADVICE}")
