import pandas as pd

from mavidh.data.checks import prepare_data
from mavidh.data.cohort import Cohort
from mavidh.data.hashes import table_hash
from mavidh.data.mask_sets import load_folder
from mavidh.data.phantoms import write_phantom_study
from mavidh.data.splits import split_by_patient
from mavidh.data.table import load_table


def test_the_released_stores_data_has_the_hashes_in_its_tags(tmp_path):
    write_phantom_study(tmp_path, seed=0, training_patients=20, validation_patients=12)
    cohorts = [load_table(tmp_path / f"{name}.csv") for name in ("training", "validation")]
    prepared = prepare_data(*cohorts, load_folder(tmp_path / "images", tmp_path / "masks"), folds=3)
    masks = prepared.masks.films
    masks = masks.assign(split=split_by_patient(masks["patient"], seed=0, validation=0.1, test=0.2))
    hashes = [table_hash(films) for films in (prepared.training.films, prepared.validation.films, masks)]
    assert hashes == ["91327df6f2fdeaa200db", "5ea11a95a2088c3f6c62", "1e791dfbbae76b9c1f89"]


def test_a_cohort_without_ratings_has_its_released_hash_and_any_rating_changes_it():
    films = Cohort("ward", pd.DataFrame({"patient": ["a"], "lab_crp": [3.5], "digest": ["d"]})).films
    assert (
        table_hash(films)
        == table_hash(films.assign(signature="s", file="moved.png"))
        == "79f5ca95bf2093a5632d"
    )
    assert (
        len(
            {table_hash(films.assign(**rating)) for rating in ({}, {"mrale": 1}, {"mrale": 2}, {"brixia": 1})}
        )
        == 4
    )
