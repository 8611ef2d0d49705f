"""The review sheet of `mavidh score --report`.

Each film is one line at the file's end, which the page's script reads. So the sheet is written as the
films are scored, opens after an interruption, and can be continued.
"""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from jinja2.utils import htmlsafe_json_dumps

from mavidh.csv_cells import as_written
from mavidh.inference.outlines import label_legend, legend
from mavidh.inference.pipeline import Pipeline
from mavidh.inference.score_table import Row, file_cell, file_key
from mavidh.review.pages import check_replaceable, render
from mavidh.review.preview import Preview
from mavidh.tasks.margin import COVERAGE

_LINE = '<script type="application/json" class="film">{}</script>\n'
_WHOLE_LINE = re.compile(_LINE.format("(.*)"))


class Sheet:
    """`theirs` are the user's own columns. With `resume`, the pictures of an earlier sheet are kept."""

    def __init__(self, path: Path, pipeline: Pipeline, theirs: Sequence[str], *, resume: bool = False):
        check_replaceable(path, "score")
        self._path, self._pipeline, self._theirs = path, pipeline, theirs
        self._earlier = dict(self._read()) if resume and path.is_file() else {}

    def shows(self, file: Path) -> bool:
        """Whether the earlier sheet has this model's outlines for it."""
        return file_key(file_cell(file)) in self._earlier

    @contextmanager
    def open(self, kept: Sequence[Row], *, more: int) -> Iterator[None]:
        """It starts with the `kept` rows, and says that it is unfinished until it has `more`."""
        self._path.parent.mkdir(parents=True, exist_ok=True)
        with self._path.open("w", encoding="utf-8", errors="backslashreplace") as self._stream:
            self._stream.write(self._head(len(kept) + more) + "\n")
            for row in kept:
                self.write(row, self._earlier.get(file_key(row["file"]), {}))
            yield

    def write(self, row: Row, preview: Preview) -> None:
        cells = {as_written(name): as_written(cell) for name, cell in row.items() if cell}
        film = htmlsafe_json_dumps(
            {"cells": cells, "preview": preview}, separators=(",", ":"), sort_keys=True
        )
        self._stream.write(_LINE.format(film))
        self._stream.flush()

    def _head(self, films: int) -> str:
        manifest = self._pipeline.manifest
        scales = [
            {
                "name": scale.name,
                "title": scale.title,
                "range": scale.total_range,
                "classes": scale.classes,
            }
            for scale in sorted(manifest.scales, key=lambda scale: scale != manifest.task.scale)
        ]
        return render(
            "sheet.html",
            model=self._pipeline.label,
            manifest=manifest,
            legend=legend(manifest),
            label_legend=label_legend(manifest),
            coverage=f"{COVERAGE:.0%}",
            settings={"films": films, "scales": scales, "theirs": list(self._theirs)},
        )

    def _read(self) -> Iterator[tuple[str, Preview]]:
        with self._path.open(encoding="utf-8", errors="replace") as lines:
            for match in filter(None, map(_WHOLE_LINE.fullmatch, lines)):
                film = json.loads(match[1])
                if film["cells"]["model"] == self._pipeline.label and "lungs" in film["preview"]:
                    yield file_key(film["cells"]["file"]), film["preview"]
