"""Cohen's COVID-19 image data collection, with the ratings that radiologists gave its films."""

from pathlib import Path

import numpy as np
import pandas as pd

from mavidh.data.cohort import Cohort
from mavidh.data.problems import Problem
from mavidh.data.sources.covidnet import with_covidnet_ratings
from mavidh.data.sources.layout import absent_ratings_note, public_path
from mavidh.data.table.cells import Cells, is_frontal_view, is_radiograph
from mavidh.data.table.spreadsheet import read_table
from mavidh.tasks.scale import built_in_scales

_METADATA = ("patientid", "filename", "finding", "view", "modality", "went_icu", "in_icu")


def load_cohen(data_dir: str | Path, *, covidnet: bool = False) -> Cohort:
    """Every frontal X-ray, labelled or not. Only COVID-19 rows have a `label` or a `went_icu`.

    `label` is the paper's: 1 for a film taken before the patient went to the ICU, 0 for a patient who
    never went. Free text in a cell means unknown. `covidnet` adds that team's ratings.
    """
    metadata = public_path(data_dir, "cohen/metadata.csv")
    table = read_table(metadata, required=_METADATA)
    radiograph, frontal = table["modality"].map(is_radiograph), table["view"].map(is_frontal_view)
    passed_over = tuple(
        Problem("cohen", "not a frontal view" if radiograph[row] else "not a radiograph", row, name)
        for row, name in table["filename"][~(radiograph & frontal)].items()
    )
    table = table.loc[radiograph & frontal]
    cells = Cells(table, source="cohen")

    # `finding` is "COVID-19", "COVID-19, ARDS" or, in later releases, "Pneumonia/Viral/COVID-19".
    covid = table["finding"].str.contains(r"(?:^|[/,])\s*COVID-19\s*(?:$|[/,])", case=False)
    went_icu = cells.answers("went_icu").where(covid)
    before_icu = went_icu.eq(1) & cells.answers("in_icu").eq(0)
    films = pd.DataFrame(
        {
            "file": [str(metadata.parent / "images" / name) for name in table["filename"]],
            "name": table["filename"],
            "row": table.index,
            "patient": table["patientid"],
            "label": went_icu.where(before_icu | went_icu.eq(0)),
            "went_icu": went_icu,
            "day": cells.numbers("offset"),
            "projection": cells.projections("view"),
            "sex": cells.sexes("sex"),
        }
    )
    unreadable: list[Problem] = []
    for column, values in _ratings(metadata.parent.parent, unreadable).items():
        films[column] = films["name"].map(values)
    problems = tuple(
        Problem("cohen", f"in {cell.source}, {cell.cause}", row, cell.name)
        for cell in unreadable
        for row in films["row"][films["name"] == cell.name]
    )
    tables = {"brixia": ("brixia.csv", "brixia"), "extent": ("extent-opacity.csv", "cohen")}
    notes = tuple(absent_ratings_note(*tables[scale]) for scale in tables if scale not in films)
    cohort = Cohort("cohen", films, builtin=True, problems=problems, passed_over=passed_over, notes=notes)
    return with_covidnet_ratings(cohort, data_dir) if covidnet else cohort


def _ratings(data_dir: Path, unreadable: list[Problem]) -> dict[str, pd.Series]:
    """The ratings and peers' scores that are present, each by file name. Adds to `unreadable`."""
    folder = data_dir / "ratings"
    ratings: dict[str, pd.Series] = {}

    if (path := folder / "brixia.csv").exists():
        parts = [f"{rater}-{part}" for rater in "SJ" for part in (*"ABCDEF", "Global")]
        brixia = _numbers_by_file(path, "filename", parts, unreadable)
        for zone, letter in zip(built_in_scales()["brixia"].region_columns, "ABCDEF", strict=True):
            ratings[zone] = brixia[[f"S-{letter}", f"J-{letter}"]].mean(axis=1)
        ratings |= {"brixia": brixia["S-Global"], "peer_junior": brixia["J-Global"]}

    places = (folder / "extent-opacity.csv", data_dir / "cohen/annotations/covid-severity-scores.csv")
    if present := [path for path in places if path.exists()]:
        severity = _numbers_by_file(present[0], "filename", ["geographic_mean", "opacity_mean"], unreadable)
        ratings |= {"extent": severity["geographic_mean"], "opacity": severity["opacity_mean"]}

    for peer, column in (("bsnet", "brixia"), ("pxs", "pxs")):
        if (path := folder / f"peer-{peer}.csv").exists():
            ratings[f"peer_{peer}"] = _numbers_by_file(path, "fname", [column], unreadable)[column]
    return ratings


def _numbers_by_file(path: Path, names: str, columns: list[str], unreadable: list[Problem]) -> pd.DataFrame:
    cells = Cells(read_table(path, required=[names, *columns]), source=path.name, names=names)
    numbers = pd.DataFrame({column: cells.numbers(column) for column in columns}, dtype=np.float64)
    unreadable += cells.problems
    return numbers.groupby(cells.text(names)).mean()
