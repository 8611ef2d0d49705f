"""The figures in docs/data.md."""

import os
from pathlib import Path

import numpy as np
import pytest

from mavidh.data.checks import find_learnt, find_problems, prepare_data
from mavidh.data.checks.leaks import find_duplicates, find_overlap
from mavidh.data.checks.survey import Survey
from mavidh.data.mask_sets import load_nlm, load_v7
from mavidh.data.sources.cohen import load_cohen
from mavidh.data.sources.hannover import load_hannover

DATA = os.environ.get("MAVIDH_DATA_DIR", "")
BROKEN = "27f5a41d.jpg"  # only black and white: its file stem is all that shows whose it is
pytestmark = [pytest.mark.real_data, pytest.mark.skipif(not DATA, reason="MAVIDH_DATA_DIR is not set")]


def test_pixels_alone_find_every_hannover_film_in_cohen_and_nothing_else():
    cohen, hannover = load_cohen(DATA).films, load_hannover(DATA).films
    stems = cohen["name"].map(lambda name: Path(name).stem + ".png")
    copies = stems[stems.isin(hannover["name"]) & cohen["name"].ne(BROKEN)]
    assert len(copies) >= 162
    assert find_overlap(cohen, hannover, by_patient=False)["match"].to_dict() == copies.to_dict()
    assert find_duplicates(hannover) == []


def test_leak_free_training_data():
    cohen = load_cohen(DATA)
    if len(cohen.films) != 697:
        pytest.skip("the counts are those of the 757 images that docs/data.md names")
    prepared = prepare_data(cohen, load_hannover(DATA), load_v7(DATA), folds=5)
    films = prepared.training.films
    labelled = films.dropna(subset="label")
    assert (len(labelled), labelled["patient"].nunique()) == (48, 30)
    assert (len(films), films["patient"].nunique(), len(prepared.masks.films)) == (517, 307, 283)
    assert prepared.validation.films["subset_paper"].sum() == 154


def test_montgomery_and_shenzhen_pass_the_checks():
    if not (Path(DATA) / "montgomery").exists():
        pytest.skip("Montgomery and Shenzhen have not been fetched")
    assert find_problems(load_cohen(DATA), load_hannover(DATA), load_nlm(DATA), folds=5) == []


def test_signatures_find_hannovers_films_in_cohen_and_nothing_else():
    survey = Survey()
    cohen, hannover = (
        {Path(file).stem: found.signature for file, found in zip(files, survey.inspect(files), strict=True)}
        for files in (load_cohen(DATA).films["file"], load_hannover(DATA).films["file"])
    )
    found = np.array(list(cohen))[find_learnt(list(cohen.values()), list(hannover.values()))]
    assert len(found) >= 156 and set(found) <= set(hannover)
    signatures = list(hannover.values())
    assert all(find_learnt(signatures, [own]).sum() == 1 for own in signatures)
