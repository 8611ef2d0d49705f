"""RALO: Stony Brook's bedside films, with each lung rated by two radiologists (Cohen et al.)."""

from pathlib import Path
from typing import Literal

import pandas as pd

from mavidh.data.cohort import Cohort
from mavidh.data.columns import peer_column, reading_column
from mavidh.data.sources.layout import find_public
from mavidh.data.sources.ralo_split import TEST_PATIENTS
from mavidh.data.table.cells import Cells
from mavidh.data.table.spreadsheet import read_table
from mavidh.errors import MavidhError

_WITHOUT = "data=cohen"
_SCALES = {"extent": "geographic", "ralo_opacity": "opacity"}
_READERS = {"1": "", "2": "_2"}  # the second reader's columns repeat the names of the first's
_PEERS = {
    "peer-bsnet.csv": {"brixia": "bsnet"},
    "peer-pxs.csv": {"pxs": "pxs"},
    "peer-covidnet-s.csv": {"geographic": "covidnet_extent", "opacity": "covidnet_opacity"},
}


def load_ralo(data_dir: str | Path, *, split: Literal["train", "test"]) -> Cohort:
    """The patients that papers report on, or all the others. `day` counts from a patient's first film.

    Totals are added up from the lungs, since the table's own are 0 where a reader gave no rating.
    """
    if split not in ("train", "test"):
        raise MavidhError(f"RALO's split is train or test, not {split}.")
    path = find_public(data_dir, "ralo", "ralo-dataset-metadata.csv", without=_WITHOUT)[0]
    images = find_public(data_dir, "ralo", "CXR_images_scored", without=_WITHOUT)[0]
    required = ("Subject_ID", "Exam_DateTime", "Right GEOGRAPHIC", "Left OPACITY")
    table = read_table(path, required=required, number_repeats=True)
    table["film"] = [f"{place}.jpg" for place in range(len(table))]  # not by line, as a note may span two
    table = table.loc[table["subject_id"].isin(TEST_PATIENTS) == (split == "test")]

    name = "ralo" if split == "train" else "ralo (test)"
    cells = Cells(table, source=name, names="film")
    times = pd.to_datetime(table["exam_datetime"].str[:15], format="%Y%m%d_%H%M%S", errors="coerce")
    films = pd.DataFrame(
        {
            "file": [str(images / film) for film in table["film"]],
            "name": table["film"],
            "row": table.index,
            "patient": table["subject_id"],
            "day": (times - times.groupby(table["subject_id"]).transform("min")) / pd.Timedelta(days=1),
        }
    )
    for scale, heading in _SCALES.items():
        for side in ("right", "left"):
            for reader, suffix in _READERS.items():
                films[reading_column(f"{scale}_{side}", reader)] = cells.numbers(f"{side}_{heading}{suffix}")
    if split == "test":
        for column, scores in _peers(Path(data_dir).expanduser() / "ralo").items():
            films[column] = films["name"].map(scores)
    return Cohort(name, films, builtin=True, problems=tuple(cells.problems))


def _peers(folder: Path) -> dict[str, pd.Series]:
    """Programs wrote these files, and one starts every line with `###`, which `read_table` would skip."""
    peers: dict[str, pd.Series] = {}
    for file, columns in _PEERS.items():
        if (folder / file).exists():
            try:
                scores = pd.read_csv(folder / file, index_col="fname", skipinitialspace=True)
                peers |= {peer_column(peer): scores[column].astype(float) for column, peer in columns.items()}
            except (ValueError, KeyError) as error:
                raise MavidhError(f"{folder / file} is not as published: {error}") from error
    return peers
