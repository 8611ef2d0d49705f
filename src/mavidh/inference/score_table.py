"""The CSV of scores: written a row at a time, and continued after an interruption."""

import csv
import io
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
            ours = stream.readline().startswith(",".join(FIRST_COLUMNS).encode())
            if not resume:
                if not ours:
                    raise MavidhError(f"{path} exists and is not a table of scores; choose another name")
                return
            stream.seek(0)
            content = stream.read()
            whole = content[: content.rfind(b"\n") + 1]  # a kill can leave half a row
            try:
                if not ours or b"\r" in content[len(whole) :]:
                    raise csv.Error
                self.statuses = self._read(whole.decode(), path)
            except (csv.Error, UnicodeDecodeError):
                raise MavidhError(
                    f"{path} is not a table of scores as `mavidh score` writes it, so it cannot be continued."
                    " If a spreadsheet has saved it since, score into a new file."
                ) from None
            stream.truncate(len(whole))

    def _read(self, text: str, path: Path) -> dict[str, str]:
        """New rows go under the old ones, so the columns must still be exactly ours."""
        rows, statuses = csv.DictReader(io.StringIO(text, newline="")), {}
        for row in rows:
            if row.get("status") not in ("ok", "refused") or not row.get("model"):
                raise csv.Error
            if row["model"] != as_text(self._model):
                raise MavidhError(f"{path} was begun with {row['model']}, not with {self._model}")
            statuses[row["file"]] = row["status"]
        if statuses and rows.fieldnames != self._columns:
            raise csv.Error
        return statuses


def _cell(file: Path) -> str:
    """`./` disarms a name like `=cmd.png` and leaves it a path. Bytes that are not text become escapes."""
    name = str(file).encode(errors="backslashreplace").decode()
    return name if as_text(name) == name else f"./{name}"
