"""The linear heads that a fine-tuned network has learnt along with its features."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from mavidh.inference.head import Findings
from mavidh.inference.manifest import FeatureLayout
from mavidh.tasks.scale import Scale
from mavidh.tasks.task import Task
from mavidh.training.severity.model import Targets
from mavidh.training.severity.twins import TwinWeights
from mavidh.training.severity.views import SERVED

_HEADS, _SCALES = "heads.npz", "scales.json"


@dataclass(frozen=True)
class LearntHeads:
    """A `FindingsLearner` that needs no ratings: it only steadies the heads that it has."""

    findings: Findings
    columns: list[str]
    scales: list[Scale]
    steadiness: TwinWeights = field(default_factory=TwinWeights)

    @classmethod
    def load(cls, folder: Path, steadiness: TwinWeights) -> Self:
        about = json.loads((folder / _SCALES).read_bytes())
        scales = [Scale(**scale) for scale in about["scales"]]
        with np.load(folder / _HEADS) as arrays:
            return cls(Findings(**arrays), about["columns"], scales, steadiness)

    def save(self, folder: Path) -> None:
        np.savez(folder / _HEADS, **asdict(self.findings))
        (folder / _SCALES).write_text(
            json.dumps({"columns": self.columns, "scales": [*map(asdict, self.scales)]})
        )

    @property
    def views(self) -> list[str]:
        return [SERVED, *self.steadiness.views]

    def targets(
        self, films: pd.DataFrame, layout: FeatureLayout, task: Task, scales: Sequence[Scale]
    ) -> Targets:
        return Targets(task, self.columns, self.scales)

    def fit(
        self, features: np.ndarray, films: pd.DataFrame, layout: FeatureLayout, targets: Targets
    ) -> Findings:
        return self.steadiness.steady(self.findings, features[0], features[1:], layout.by_zone)
