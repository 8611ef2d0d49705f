"""The films that a command is given, as files, folders and tables, with what is known of each."""

from collections.abc import Collection, Sequence
from pathlib import Path

from mavidh.errors import MavidhError
from mavidh.inference.batch import Entry, Inputs, identity
from mavidh.inference.threads import map_ahead
from mavidh.progress import progress

DICOM_COLUMNS = ("patient", "date")
PREFIX = "input_"  # of a user's column that has one of our names

# .xls and .ods cannot be read. They are listed so that the reader can say what to save them as.
_TABLE_SUFFIXES = (".csv", ".tsv", ".tab", ".xlsx", ".xlsm", ".xls", ".ods")


def is_table(path: Path) -> bool:
    return path.suffix.casefold() in _TABLE_SUFFIXES and not path.is_dir()


class FilmList:
    """Each row of each table among `paths`, and each other film once. `remarks` are for the user to read."""

    def __init__(self, paths: Sequence[Path], *, outputs: Sequence[Path], file_column: str = "file"):
        self.remarks: list[str] = []
        self._tables: dict[Path, list[Entry]] = {}
        for path in paths:
            if is_table(path) and path.exists():
                try:
                    self._tables[path] = _read_entries(path, file_column)
                except MavidhError as error:
                    if all(map(is_table, paths)):
                        raise
                    # `films/*` may match any table, which must not stop the films from being scored.
                    self.remarks.append(f"Not read as a table of films: {error}")
        listed = {path: [row.file for row in rows if row.file] for path, rows in self._tables.items()}
        self.inputs = Inputs(paths, outputs=outputs, listed=listed)
        if self.inputs.passed_over:
            self.remarks.append(self.inputs.describe_passed_over())
        in_tables = {identity(file) for files in listed.values() for file in files}
        self._entries = [row for rows in self._tables.values() for row in rows]
        self._entries += [Entry(file) for file in self.inputs.files if identity(file) not in in_tables]
        #: What another machine must have, to score these. One film stands for its table.
        self.shared = [path for path in paths if path not in listed]
        self.shared += [next(filter(Path.exists, files)) for files in listed.values()]

    def __len__(self) -> int:
        return len(self._entries)

    def beside(self, ours: Collection[str], *, dicom: bool) -> tuple[list[str], list[Entry]]:
        """The columns that go beside `ours`, and the entries with their cells under those names."""
        tagged = DICOM_COLUMNS if dicom else ()
        written = dict.fromkeys(name for entry in self._entries for name in entry.cells)
        names = _free_names(written, {*ours, *tagged}) if written else {}
        cells = [{names[name]: cell for name, cell in entry.cells.items()} for entry in self._entries]
        files = [entry.file for entry in self._entries]
        if dicom:
            for row, tags in zip(cells, read_tags(files), strict=True):
                row.update(zip(DICOM_COLUMNS, tags, strict=True))
        return [*dict.fromkeys(names.values()), *tagged], list(map(Entry, files, cells, strict=True))


def read_tags(files: Sequence[Path | None]) -> list[tuple[str, str]]:
    """Each file's patient and date, from DICOM."""
    from mavidh.data.dicom_tags import patient_and_date  # pydicom is slow to import

    return list(progress(map_ahead(patient_and_date, files), "Reading tags", total=len(files)))


def _read_entries(path: Path, file_column: str) -> list[Entry]:
    # pandas takes longer to import than a folder of films takes to score.
    from mavidh.data.table.files import check_some_exist, locate_all, read_films
    from mavidh.data.table.header import column_key

    table = read_films(path, file_column)
    files = locate_all(table[column_key(file_column)].tolist(), path)
    check_some_exist(files, path)
    return list(map(Entry, files, table.rename(columns=table.attrs["names"]).to_dict("records"), strict=True))


def _free_names(written: Collection[str], ours: set[str]) -> dict[str, str]:
    """Tables are read without regard to case, so `Note` clashes too, and two tables' spellings are joined."""
    from mavidh.data.table.header import column_key

    ours, by_key = set(map(column_key, ours)), dict[str, str]()
    taken = ours | set(map(column_key, written))
    for name in written:
        if (key := column_key(name)) not in by_key:
            while key in ours and column_key(name) in taken:
                name = PREFIX + name
            by_key[key] = name
            taken.add(column_key(name))
    return {name: by_key[column_key(name)] for name in written}
