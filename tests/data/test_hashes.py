import posixpath
import tarfile

import pandas as pd
from harness import RELEASED_STORE

from mavidh.data.checks import prepare_data
from mavidh.data.cohort import Cohort
from mavidh.data.hashes import table_hash
from mavidh.data.mask_sets import load_folder
from mavidh.data.phantoms import write_phantom_study
from mavidh.data.table import load_table
from mavidh.evaluation.tables import OUT_OF_FOLD, SCORES


def test_the_released_stores_data_has_the_hashes_in_its_tags(tmp_path):
    write_phantom_study(tmp_path, seed=0, training_patients=20, validation_patients=12)
    cohorts = [load_table(tmp_path / f"{name}.csv") for name in ("training", "validation")]
    prepared = prepare_data(*cohorts, load_folder(tmp_path / "images", tmp_path / "masks"), folds=3)
    # The bytes of a drawn phantom depend on Pillow and the processor, so the run's own digests stand in.
    run = "mlruns/mavidh-demo/bf89297656ce4d57a4148a515f15c651/artifacts"
    with tarfile.open(RELEASED_STORE) as store:
        members = {posixpath.normpath(member.name): member for member in store}
        logged = [
            pd.read_csv(store.extractfile(members[f"{run}/{table}"])) for table in (OUT_OF_FOLD, SCORES)
        ]
    digests = pd.concat(logged).set_index("name")["digest"]
    tables = prepared.training.films, prepared.validation.films
    hashes = [table_hash(films.assign(digest=films["name"].map(digests))) for films in tables]
    assert hashes == ["91327df6f2fdeaa200db", "5ea11a95a2088c3f6c62"]
    one_mask = prepared.masks.films.head(1).assign(name="a.png", patient="a", digest="d", split="train")
    assert table_hash(one_mask) == "6c5765804ca598959aa3"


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
