"""Hannover Medical School's COVID-19 image repository (Winther et al.)."""

import json
from pathlib import Path

import numpy as np
import pandas as pd

from mavidh.data.cohort import Cohort
from mavidh.data.problems import Problem
from mavidh.data.sources.covidnet import with_covidnet_ratings
from mavidh.data.sources.layout import public_path
from mavidh.data.table.cells import Cells, is_frontal_view
from mavidh.data.table.spreadsheet import read_table

#: A lab value describes a film when it was taken at most this many days before or after it.
LAB_WINDOW_DAYS = 1

_COLUMNS = ("patient_id", "image_id", "projection", "icu_admission_offset", "icu_release_offset")
_PAPER_LISTS = ("hanno_icu_selected_preproc_last.txt", "hanno_non_icu_selected_preproc_last.txt")


def load_hannover(data_dir: str | Path, *, covidnet: bool = False) -> Cohort:
    """`label` is 1 for every film of a patient with an ICU admission. `day` counts from admission.

    `covidnet` adds the ratings that the COVID-Net team gave to Cohen's copies of these films.
    """
    path = public_path(data_dir, "hannover/data.csv")
    table = read_table(path, required=_COLUMNS)
    frontal = table["projection"].map(is_frontal_view)
    passed_over = tuple(
        Problem("hannover", "not a frontal view", row, f"{image}.png")
        for row, image in table["image_id"][~frontal].items()
    )
    table = table.loc[frontal]
    names = table["image_id"] + ".png"
    cells = Cells(table, source="hannover", names="image_id")

    icu_admission = cells.numbers("icu_admission_offset")
    films = pd.DataFrame(
        {
            "file": [str(path.parent / "png" / name) for name in names],
            "name": names,
            "row": table.index,
            "patient": table["patient_id"],
            "label": icu_admission.notna(),
            "went_icu": icu_admission.notna(),
            "day": 0 - cells.numbers("admission_offset"),
            "projection": cells.projections("projection"),
            "sex": cells.sexes("sex"),
            "icu_admission": icu_admission,
            "icu_release": cells.numbers("icu_release_offset"),
        }
    )
    for lab in (column.removesuffix("_val") for column in table if column.endswith("_val")):
        near = cells.numbers(f"{lab}_offset").abs() <= LAB_WINDOW_DAYS
        films[f"lab_{lab}"] = _lab_values(table[f"{lab}_val"]).where(near)

    published = path.parent.parent / "published"
    if all((published / name).exists() for name in _PAPER_LISTS):
        listed = ",".join((published / name).read_text(encoding="utf-8") for name in _PAPER_LISTS)
        films["subset_paper"] = names.isin([name.strip() for name in listed.split(",")])
    if (published / "brescia_score.json").exists():
        bsnet = json.loads((published / "brescia_score.json").read_bytes())
        films["peer_bsnet"] = names.map(dict(zip(bsnet["image_id"], bsnet["score"], strict=True)))
    cohort = Cohort("hannover", films, builtin=True, problems=tuple(cells.problems), passed_over=passed_over)
    return with_covidnet_ratings(cohort, data_dir) if covidnet else cohort


def _lab_values(text: pd.Series) -> pd.Series:
    """-inf and inf stand for values beyond the assay's limits; they rank with the lowest and highest."""
    values = pd.to_numeric(text.str.replace(",", "."), errors="coerce").astype(float)
    measured = values[np.isfinite(values)]
    return values.replace({-np.inf: measured.min(), np.inf: measured.max()})
