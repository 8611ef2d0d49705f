"""The neural head behind scikit-learn's interface."""

import io
import warnings
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from sklearn.base import BaseEstimator, ClassifierMixin
from torch import Tensor, nn

from mavidh.training.severity.neural_head.datamodule import HeadDataModule
from mavidh.training.severity.neural_head.module import HeadModule
from mavidh.training.severity.neural_head.network import HeadNetwork
from mavidh.training.trainer import train


@dataclass
class NeuralHead(ClassifierMixin, BaseEstimator):
    """A binary classifier with `hidden` units. It trains on the CPU, being too small to gain from a GPU."""

    hidden: int
    steps: int
    learning_rate: float
    weight_decay: float
    seed: int

    def fit(self, findings: np.ndarray, labels: np.ndarray) -> Self:
        """`findings` is (films, findings), and `labels` is (films,) of 0 and 1."""
        with torch.random.fork_rng(devices=[]):  # fitting leaves the caller's random numbers as they were
            torch.manual_seed(self.seed)
            network = HeadNetwork(findings.shape[1], self.hidden)
            train(
                HeadModule(network, learning_rate=self.learning_rate, weight_decay=self.weight_decay),
                HeadDataModule(findings, labels, steps=self.steps),
                title="Training the neural head",
                seed=self.seed,
                options={"accelerator": "cpu", "precision": "32-true"},
            )
        self.network_, self.classes_ = nn.Sequential(network, nn.Softmax(1)).eval(), np.array([0, 1])
        return self

    @torch.no_grad()
    def predict_proba(self, findings: np.ndarray) -> np.ndarray:
        """The two classes' probabilities, as (films, 2)."""
        return self.network_(torch.tensor(findings, dtype=torch.float32)).numpy()

    @torch.no_grad()
    def graph(self, mean: np.ndarray, scale: np.ndarray) -> bytes:
        """An ONNX graph that standardises findings by `mean` and `scale`, and gives `predict_proba`."""
        network, file = nn.Sequential(_Standardize(mean, scale), self.network_), io.BytesIO()
        with warnings.catch_warnings(action="ignore"):
            torch.onnx.export(
                network,
                (torch.zeros(1, len(mean)),),
                file,  # type: ignore[arg-type]
                input_names=["findings"],
                dynamic_axes={"findings": [0]},
                dynamo=False,
            )
        return file.getvalue()


class _Standardize(nn.Module):
    def __init__(self, mean: np.ndarray, scale: np.ndarray):
        super().__init__()
        self.mean, self.scale = torch.tensor(np.array([mean, scale]), dtype=torch.float32)

    def forward(self, findings: Tensor) -> Tensor:
        return (findings - self.mean) / self.scale
