"""One look at each file, shared by the checks, the leak search and the digests."""

import hashlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from mavidh.data.checks.fingerprints import FILM_SIZE, Fingerprint, take_fingerprint
from mavidh.data.checks.learnt import take_signature
from mavidh.errors import Refusal
from mavidh.imaging.film import Film
from mavidh.imaging.reader import read_film
from mavidh.inference.threads import map_ahead
from mavidh.progress import progress


@dataclass(frozen=True)
class Inspection:
    """A file that cannot be read has a `refusal` and nothing else."""

    digest: str = ""
    film: Film | None = None
    fingerprint: Fingerprint | None = None
    signature: str = ""
    refusal: str = ""


class Survey:
    """Remembers every file that it has inspected, so that none is decoded twice."""

    def __init__(self) -> None:
        self._seen: dict[str, Inspection] = {}

    def inspect(self, files: Iterable[str]) -> list[Inspection]:
        files = list(files)
        new = [file for file in dict.fromkeys(files) if file not in self._seen]
        self._seen.update(zip(new, decode_all(_inspect, new, "Checking films"), strict=True))
        return [self._seen[file] for file in files]

    def refusals(self) -> dict[str, str]:
        """By file, of all that it has inspected."""
        return {file: inspection.refusal for file, inspection in self._seen.items() if inspection.refusal}


def decode_all[Item, Result](
    decode: Callable[[Item], Result], items: Sequence[Item], title: str
) -> list[Result]:
    return list(progress(map_ahead(decode, items), title, total=len(items)))


def _inspect(file: str) -> Inspection:
    if not file:
        return Inspection(refusal="the row names no file")
    try:
        film = read_film(file, size=FILM_SIZE)
        with Path(file).open("rb") as content:
            digest = hashlib.file_digest(content, "sha256").hexdigest()
    except Refusal as refusal:
        return Inspection(refusal=str(refusal))
    except OSError as error:
        return Inspection(refusal=f"the file cannot be read: {error.strerror}")
    return Inspection(digest, film, take_fingerprint(film), take_signature(digest, film))
