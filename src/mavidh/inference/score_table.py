"""The CSV of scores: written a row at a time, and continued after an interruption."""

import csv
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from mavidh.errors import MavidhError
from mavidh.inference.pipeline import Answer, Pipeline

FIRST_COLUMNS = ["file", "status", "score", "reason"]


def as_text(cell: str) -> str:
    """Spreadsheets run a cell that starts like a formula, unless an apostrophe comes first."""
    return f"'{cell}" if cell.lstrip().startswith(("=", "+", "-", "@")) else cell


class ScoreTable:
    """`statuses` holds every file that has a row, those of the run that is continued too."""

    def __init__(self, pipeline: Pipeline):
        names = pipeline.manifest.findings
        contributions = [f"{name}_contribution" for name in names]
        self._columns = [*FIRST_COLUMNS, "note", "mask_quality", *names, *contributions, "model"]
        self._model = pipeline.label
        self.statuses: dict[str, str] = {}

    @contextmanager
    def open(self, path: Path | None, *, resume: bool) -> Iterator[None]:
        if path is None:
            self._start(sys.stdout)
            yield
            return
        if path.is_file() and path.stat().st_size:
            self._take_over(path, resume)
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("a" if self.statuses else "w", encoding="utf-8", newline="") as stream:
            self._start(stream)
            yield

    def has(self, file: Path) -> bool:
        return _cell(file) in self.statuses

    def write(self, file: Path, answer: Answer) -> None:
        figures = {"score": answer.score, "mask_quality": answer.mask_quality, **answer.findings}
        figures |= {f"{name}_contribution": value for name, value in answer.contributions.items()}
        row = {"file": _cell(file), "status": answer.status, "reason": as_text(answer.reason)}
        row |= {name: repr(round(value, 8)) for name, value in figures.items() if value is not None}
        self._writer.writerow(row | {"note": answer.note, "model": as_text(self._model)})
        self._stream.flush()
        self.statuses[row["file"]] = answer.status

    def _start(self, stream: TextIO) -> None:
        self._stream, self._writer = stream, csv.DictWriter(stream, self._columns, lineterminator="\n")
        if not self.statuses:
            self._writer.writeheader()

    def _take_over(self, path: Path, resume: bool) -> None:
        with path.open("r+b") as stream:
            if not stream.readline().startswith(",".join(FIRST_COLUMNS).encode()):
                raise MavidhError(f"{path} exists and is not a table of scores; choose another name")
            if not resume:
                return
            stream.seek(0)
            whole = [line for line in stream if line.endswith(b"\n")]  # a kill can leave half a row
            for row in csv.DictReader(line.decode() for line in whole):
                if row.get("model") != as_text(self._model):
                    raise MavidhError(f"{path} was begun with {row.get('model')}, not with {self._model}")
                self.statuses[row["file"]] = row["status"]
            stream.truncate(sum(map(len, whole)))


def _cell(file: Path) -> str:
    """`./` disarms a name like `=cmd.png` and leaves it a path. Bytes that are not text become escapes."""
    name = str(file).encode(errors="backslashreplace").decode()
    return name if as_text(name) == name else f"./{name}"
