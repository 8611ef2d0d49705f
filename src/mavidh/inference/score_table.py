"""The CSV of scores: written a row at a time, and continued after an interruption."""

import csv
import io
import os
import shutil
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TextIO

from mavidh.errors import MavidhError
from mavidh.inference.answer import Answer
from mavidh.inference.batch import identity
from mavidh.inference.manifest import INVOLVEMENT, Output
from mavidh.inference.pipeline import Pipeline
from mavidh.tasks.margin import interval_columns
from mavidh.tasks.scale import built_in_scales

FIRST_COLUMNS = ["file", "status", "score", "reason", "note", "mask_quality"]
LAST_COLUMNS = ["flagged", "decision", "model"]

Row = dict[str, str]


def as_text(cell: str) -> str:
    """Spreadsheets run a cell that starts like a formula, unless an apostrophe comes first."""
    return f"'{cell}" if cell.lstrip().startswith(("=", "+", "-", "@")) else cell


class ScoreTable:
    """`statuses` has one for each row, those of the run that is continued too."""

    def __init__(self, pipeline: Pipeline):
        self._outputs, self._model = pipeline.manifest.outputs, as_text(pipeline.label)
        self._columns = [*FIRST_COLUMNS, *(output.name for output in self._outputs), *LAST_COLUMNS]
        self.statuses: list[str] = []

    def take_over(self, path: Path, files: Sequence[Path], is_done: Callable[[Path], bool]) -> list[Path]:
        """Keep the table's finished rows, and give the files that are left to score.

        A refused file is tried again, as it may have been half copied. So is one unless it `is_done`.
        """
        rows = self._read(path) if path.is_file() else []
        waiting = {_identity(_cell(file)): file for file in files}
        _check_same_folder(path, [row["file"] for row in rows], waiting)
        kept = []
        for row in rows:
            file = waiting.get(key := _identity(row["file"]))
            if file is None or (row["status"] == "ok" and is_done(file)):
                waiting.pop(key, None)
                kept.append(row)
        if kept:
            partial = path.resolve().with_name(".mavidh-scores.partial")
            partial.touch()
            shutil.copymode(path, partial)
            lines = map(_line, [self._columns, *(row.values() for row in kept)])
            partial.write_text("".join(lines), encoding="utf-8", newline="")
            partial.replace(path.resolve())
        self.statuses = [row["status"] for row in kept]
        return list(waiting.values())

    @contextmanager
    def open(self, path: Path | None) -> Iterator[None]:
        """An earlier table of scores is replaced, unless it was taken over."""
        if path is None:
            self._start(sys.stdout)
            yield
            return
        if not self.statuses and path.is_file() and path.stat().st_size:
            self._check_replaceable(path)
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("a" if self.statuses else "w", encoding="utf-8", newline="") as stream:
            self._start(stream)
            yield

    def write(self, file: Path, answer: Answer) -> None:
        row = {"file": _cell(file), "status": answer.status, "reason": as_text(answer.reason)}
        row |= {"note": answer.note, "decision": as_text(answer.decision), "model": self._model}
        if answer.score is not None and answer.mask_quality is not None:
            row |= {"score": _number(answer.score), "mask_quality": _number(answer.mask_quality)}
            row["flagged"] = str(answer.flagged)
            row |= {output.name: _value(output, answer) for output in self._outputs}
        self._stream.write(_line(row.get(name, "") for name in self._columns))
        self._stream.flush()
        self.statuses.append(answer.status)

    def _start(self, stream: TextIO) -> None:
        self._stream = stream
        if not self.statuses:
            stream.write(_line(self._columns))

    def _read(self, path: Path) -> list[Row]:
        """New rows go under the old ones, and keep their columns: an earlier release wrote fewer."""
        try:
            columns, rows = _parse(path)
            if foreign := {row["model"] for row in rows} - {self._model}:
                raise MavidhError(f"{path} was begun with {min(foreign)}, not with {self._model}")
            if rows and not self._are_ours(columns):
                raise csv.Error
        except csv.Error, UnicodeDecodeError:
            raise MavidhError(
                f"{path} is not a table of scores as `mavidh score` writes it, so it cannot be continued."
                " If a spreadsheet has saved it since, score into a new file."
            ) from None
        self._columns = columns if rows else self._columns
        return rows

    def _are_ours(self, columns: list[str]) -> bool:
        return columns == [name for name in self._columns if name in columns]

    def _check_replaceable(self, path: Path) -> None:
        with suppress(csv.Error, UnicodeDecodeError):
            if self._are_ours(columns := _parse(path)[0]) or _are_a_binary_models(columns):
                return
        raise MavidhError(
            f"{path} exists and is not a table of scores as `mavidh score` writes it for this model,"
            " or has been added to. Choose another name."
        )


def _value(output: Output, answer: Answer) -> str:
    by_kind = {
        "finding": answer.findings,
        "rating": answer.ratings,
        "contribution": answer.contributions,
        "involvement": answer.involvement,
        "interval": answer.intervals,
    }
    value = by_kind[output.kind][output.source]
    return as_text(output.scale.class_of(value)) if output.scale and output.scale.classes else _number(value)


def _number(value: float) -> str:
    return repr(round(value, 8))


def _parse(path: Path) -> tuple[list[str], list[Row]]:
    """Raises `csv.Error` unless it has the shape of a table of scores. A kill can leave half a row."""
    if not (content := path.read_bytes()):
        return [], []
    columns, *records = list(csv.reader(io.StringIO(content.decode(errors="surrogateescape"), newline="")))
    if columns[: len(FIRST_COLUMNS)] != FIRST_COLUMNS or columns[-1] != "model" or b"\n" not in content:
        raise csv.Error
    if records and not content.endswith(b"\n") and len(records.pop()) > len(columns):
        raise csv.Error
    content[: content.rfind(b"\n")].decode()
    if any(len(each) != len(columns) or each[1] not in ("ok", "refused") for each in records if each):
        raise csv.Error
    return columns, [dict(zip(columns, each, strict=True)) for each in records if each]


def _are_a_binary_models(columns: list[str]) -> bool:
    """Its findings can be told from a column that the user has put in: each has a contribution."""
    findings = [name for name in columns if f"{name}_contribution" in columns]
    scales = [scale for scale in built_in_scales().values() if scale.ranges.keys() & findings]
    known = {
        *FIRST_COLUMNS,
        *findings,
        *(f"{name}_contribution" for name in findings),
        *(column for scale in scales for column in scale.ranges),
        *(column for scale in scales for column in interval_columns(scale.name)),
        *INVOLVEMENT.values(),
        *LAST_COLUMNS,
    }
    return set(columns) <= known and len(set(columns)) == len(columns)


def _check_same_folder(table: Path, cells: Iterable[str], files: Iterable[str]) -> None:
    """Seen from another working folder, relative paths lead nowhere, and each film would get a second row."""
    lost = {
        tuple(part for part in Path(cell).parts if part != ".."): cell
        for cell in cells
        if not Path(cell).is_absolute() and not _exists(cell)
    }
    for parts in (Path(file).parts for file in files) if lost else ():
        if cell := next((lost[parts[start:]] for start in range(len(parts)) if parts[start:] in lost), None):
            raise MavidhError(
                f"{table} names {cell!r}, which is not here. Resume in the folder where it was begun."
            )


def _exists(cell: str) -> bool:
    return "\\udc" in cell or os.path.lexists(cell)  # a name that is not text cannot be looked up


def _identity(cell: str) -> str:
    return identity(Path(cell))


def _line(cells: Iterable[str]) -> str:
    """The csv module quotes a carriage return only if its own lines end with one."""
    line = io.StringIO()
    csv.writer(line).writerow(cells)
    return line.getvalue().removesuffix("\r\n") + "\n"


def _cell(file: Path) -> str:
    """`./` disarms a name like `=cmd.png` and leaves it a path. Bytes that are not text become escapes."""
    name = str(file).encode(errors="backslashreplace").decode()
    return name if as_text(name) == name else f"./{name}"
