"""A table that is given on the command line, to judge or calibrate a model that is already trained."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from mavidh.data.checks import prepare_cohort
from mavidh.data.hashes import table_hash
from mavidh.data.problems import DataError
from mavidh.data.table import load_table
from mavidh.errors import MavidhError
from mavidh.stages.cohort_names import check_cohort_name, name_for
from mavidh.stages.left_out import count_left_out
from mavidh.tasks.scale import Scale

TABLE_LOADER = "mavidh.data.table.load_table"


@dataclass(frozen=True)
class SiteTable:
    """`columns` and `skip_unusable` are as for `load_table`."""

    name: str
    path: Path
    columns: Mapping[str, str]
    skip_unusable: bool

    def prepare(self, scales: Sequence[Scale]) -> SiteCohort:
        """Read and check it. What it holds, and what was left out, is summed up in the terminal."""
        loaded = load_table(
            self.path, columns=self.columns, name=self.name, skip_unusable=self.skip_unusable, scales=scales
        )
        try:
            cohort, dropped = prepare_cohort(loaded)
        except DataError as error:
            raise DataError(error.problems, "add --skip-unusable") from None
        films = cohort.films
        print(f"{self.name}: {len(films)} films of {films['patient'].nunique()} patients", flush=True)
        count_left_out(dropped)
        for note in cohort.notes:
            print(note)
        return SiteCohort(self, films, cohort.scales, cohort.notes, dropped)

    def config(self) -> dict[str, Any]:
        """As a run's settings would name it."""
        options = {"columns": dict(self.columns), "skip_unusable": self.skip_unusable}
        return {"_target_": TABLE_LOADER, "csv": str(self.path), "name": self.name, **options}


@dataclass(frozen=True)
class SiteCohort:
    table: SiteTable
    films: pd.DataFrame
    scales: Sequence[Scale]  # that it is rated on
    notes: Sequence[str]
    dropped: pd.DataFrame

    @property
    def name(self) -> str:
        return self.table.name

    def tags(self, role: str) -> dict[str, str]:
        return {f"data.{role}": self.name, f"data.{role}_hash": table_hash(self.films)}


def site_tables(given: Sequence[str], columns: Mapping[str, str], skip_unusable: bool) -> list[SiteTable]:
    """Each is `TABLE`, which is named after its file, or `NAME=TABLE`."""
    tables: dict[str, SiteTable] = {}
    for argument in given:
        name, _, path = argument.partition("=")
        if not path or Path(argument).expanduser().exists() or "/" in name:
            name, path = name_for(Path(argument)), argument
        try:
            check_cohort_name(name)
        except ValueError as error:
            raise MavidhError(f"Cohorts {error}, not {name}.") from error
        if name.lower() in tables:
            raise MavidhError(f"Two cohorts would be called {name}: name them, as in --cohort NAME={path}.")
        tables[name.lower()] = SiteTable(name, Path(path).expanduser().absolute(), columns, skip_unusable)
    return list(tables.values())
