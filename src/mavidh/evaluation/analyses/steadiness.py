"""How far an answer moves when a film is altered in a way that leaves the patient as they are."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from mavidh.data.columns import prediction_column
from mavidh.evaluation.metrics.objectives import headline_scale
from mavidh.imaging.alterations import ALTERATIONS, LETTERING
from mavidh.inference.manifest import Manifest
from mavidh.tasks.scale import Scale

UNALTERED = "unaltered"


@dataclass(frozen=True)
class Steadiness:
    """`moves` has a row for each alteration.

    Its `p90` is the most that nine films in ten move, on the `scale` or else in the score. `largest` is the
    score's largest move, and `refused` counts films.
    """

    films: int
    scale: Scale | None
    moves: pd.DataFrame

    def metrics(self) -> dict[str, float]:
        p90, lettering = self.moves["p90"], self.moves["largest"][list(LETTERING)]
        return p90.to_dict() | {"worst": p90.max(), "largest_by_text": lettering.max()}


def measure_steadiness(answers: pd.DataFrame, manifest: Manifest) -> Steadiness:
    """`answers` is a scored table with the number of each `film`, and its `alteration`."""
    scale = manifest.task.scale or headline_scale(manifest.scales)

    def moves(column: str, whole_range: float) -> pd.DataFrame:
        """A refusal counts as the largest move there is, so that refusing cannot pass for steadiness."""
        values = answers.pivot(index="film", columns="alteration", values=column)
        return values[list(ALTERATIONS)].sub(values[UNALTERED], axis=0).abs().fillna(whole_range)

    of_score = moves("score", 1)
    of_total = moves(prediction_column(scale.name), np.ptp(scale.total_range)) if scale else of_score
    refused = answers["score"].isna().groupby(answers["alteration"]).sum()[list(ALTERATIONS)]
    table = {
        "p90": of_total.quantile(0.9, interpolation="higher"),
        "largest": of_score.max(),
        "refused": refused,
    }
    return Steadiness(len(of_score), scale, pd.DataFrame(table))
