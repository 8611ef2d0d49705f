"""The features that the paper's authors published for their 100 training and 154 validation films."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from mavidh.data.sources.hannover import load_hannover
from mavidh.data.sources.layout import public_path
from mavidh.data.table.spreadsheet import read_table
from mavidh.errors import MavidhError

ORIGINS = "published/training-rows.csv"
_TRAINING = {1: "1-2_icu_18feat.csv", 0: "1-2_not_icu_18feat.csv"}
_VALIDATION = ("hanno_icu_selected_preproc_last", "hanno_non_icu_selected_preproc_last")


@dataclass(frozen=True)
class Published:
    training_features: pd.DataFrame
    # `label`; with ORIGINS, also Hannover's `name` and `patient` for the films that are from there
    training: pd.DataFrame
    validation_features: pd.DataFrame
    validation: pd.DataFrame  # Hannover's rows, in the order of the features
    pictures: dict[Path, Path]  # the files that the authors call preprocessed, by Hannover's own


def load_published(data_dir: str | Path) -> Published:
    folder, hannover = public_path(data_dir, "published"), load_hannover(data_dir).films
    by_name = hannover.set_index("name", drop=False)

    def features(name: str) -> pd.DataFrame:
        return pd.read_csv(public_path(data_dir, f"published/{name}"), index_col=0)

    training = pd.concat({label: features(name) for label, name in _TRAINING.items()}, names=["label", "row"])
    validation = pd.concat([features(f"{name}.csv") for name in _VALIDATION], ignore_index=True)
    listed = ",".join(public_path(data_dir, f"published/{name}.txt").read_text() for name in _VALIDATION)
    names = listed.replace(",", " ").split()
    if len(names) != len(validation) or not set(names) <= set(by_name.index):
        raise MavidhError(f"The lists of films in {folder} do not fit its features or Hannover's table.")

    rows = training.index.to_frame(index=False)
    if (origins := folder.parent / ORIGINS).exists():
        table = read_table(origins, required=["table", "row", "filename"])
        files = dict(zip(table["table"] + "," + table["row"], table["filename"], strict=True))
        keys = rows["label"].map(_TRAINING) + "," + rows["row"].astype(str)
        if missing := set(keys) - set(files):
            raise MavidhError(f"{origins} has no line for {min(missing)}.")
        # Cohen's copies of Hannover's films keep their file stem.
        copied = pd.Series([f"{Path(files[key]).stem}.png" for key in keys])
        rows = rows.assign(
            name=copied.where(copied.isin(by_name.index)), patient=copied.map(by_name["patient"])
        )
    pictures = {
        Path(by_name["file"][picture.name]): picture
        for picture in sorted(folder.glob("preprocessed/*.png"))
        if picture.name in by_name.index
    }
    return Published(
        training.reset_index(drop=True), rows, validation, by_name.loc[names].reset_index(drop=True), pictures
    )
