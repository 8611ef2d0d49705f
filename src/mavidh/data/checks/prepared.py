"""What the checks hand on: data that is fit to train on and to report on."""

from dataclasses import dataclass

import pandas as pd

from mavidh.data.checks.masks import inspect_masks
from mavidh.data.checks.survey import Survey
from mavidh.data.cohort import Cohort
from mavidh.data.mask_sets.loaders import MaskSet

FAULT_COLUMNS = ["file", "masks", "opacities", "fault"]


@dataclass(frozen=True, eq=False)
class Prepared:
    """Each table of films has gained a `digest` of the file and a `signature` of the picture.

    `training` has the films of every training cohort, and if there are several, a column `cohort`.
    `reports` has "validation" first. A mask set's `digest` covers the film and its masks, and its
    `film_digest` the film alone.

    `dropped` has the rows that were left out: their `set`, `file`, `name`, `row` and `patient`, the
    `evidence` against them, and for a copy its `match` and `similarity`. A `set` is "training", "masks", a
    key of `reports`, or "training (NAME)" for a further training cohort.
    `faulty_files` is for `faults_remain`.

    `sources` has a digest of the usable pictures of "training", and of "masks" with their masks and patients
    if there are any, and one of the training "ratings". Each is taken before overlap is removed, so no report
    cohort changes it.
    """

    training: Cohort
    reports: dict[str, Cohort]
    masks: MaskSet | None
    dropped: pd.DataFrame
    faulty_files: pd.DataFrame
    sources: dict[str, str]

    @property
    def validation(self) -> Cohort:
        return self.reports["validation"]


def faults_remain(faulty_files: pd.DataFrame) -> bool:
    """Whether each file still has its fault. A read error may pass with no change to the file."""
    survey = Survey()
    films, masks = (faulty_files[rows] for rows in (faulty_files["masks"] == "", faulty_files["masks"] != ""))
    refusals = [inspection.refusal for inspection in survey.inspect(films["file"])]
    return [*refusals, *inspect_masks(masks, survey)["fault"]] == [*films["fault"], *masks["fault"]]
