"""What `--resume` must know of the scored films, and their table does not hold."""

import json
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from mavidh.errors import MavidhError
from mavidh.inference.batch import identity


class ScoreLog:
    """A hidden file beside `table`, with each film's size and time, and the paths that `pictures_of` it took.

    A film that is not in it counts as unchanged, so a table can be continued after it has been moved.
    """

    def __init__(self, table: Path, pictures_of: Callable[[Path], list[Path]]):
        self._table, self._pictures_of = table.resolve(), pictures_of
        self._path = self._table.parent / f".{self._table.name}.films"

    def has_changed(self, film: Path) -> bool:
        """Since it was scored. Discs reuse their file names."""
        return self._stamps.get(identity(film), stamp := _stamp(film)) != stamp

    def check_pictures(self, films: Iterable[Path]) -> None:
        """A picture's path leaves out the input's folder, so one from another folder may have taken it."""
        owners = {picture: film for film, _, pictures in self._records for picture in pictures}
        for film in filter(Path.exists, films) if owners else ():
            for picture in filter(Path.exists, self._pictures_of(film)):
                if (owner := owners.get(identity(picture), identity(film))) != identity(film):
                    raise MavidhError(
                        f"{picture} is of {owner}, and {film} would take its place."
                        " Choose another folder for these pictures."
                    )

    def clear(self) -> None:
        with suppress(OSError):
            self._path.unlink()

    def add(self, film: Path) -> None:
        if not self._table.is_file():  # such as a pipe
            return
        # The table may be all that can be written in its folder.
        with suppress(OSError), self._path.open("a") as log:
            record = identity(film), _stamp(film), [*map(identity, self._pictures_of(film))]
            log.write(f"\n{json.dumps(record)}")  # after any half line that a kill has left

    @cached_property
    def _stamps(self) -> dict[str, list[int]]:
        return {film: stamp for film, stamp, _ in self._records}

    @cached_property
    def _records(self) -> list[tuple[str, list[int], list[str]]]:
        return list(self._read())

    def _read(self) -> Iterator[tuple[str, list[int], list[str]]]:
        with suppress(OSError):
            for line in self._path.read_bytes().splitlines() if self._table.exists() else ():
                with suppress(ValueError):
                    yield json.loads(line)


def _stamp(film: Path) -> list[int]:
    status = film.stat()
    return [status.st_size, status.st_mtime_ns]
