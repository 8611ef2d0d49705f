"""A scorer that Lightning trains, behind scikit-learn's interface."""

import io
import warnings
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from pytorch_lightning import LightningModule, Trainer
from pytorch_lightning.plugins.environments import LightningEnvironment
from sklearn.base import BaseEstimator, ClassifierMixin
from torch import Tensor, nn
from torch.nn import functional


@dataclass
class NeuralHead(ClassifierMixin, BaseEstimator):
    """Every step sees all the films: labelled cohorts are small."""

    hidden: int
    steps: int
    learning_rate: float
    weight_decay: float
    seed: int

    def fit(self, findings: np.ndarray, labels: np.ndarray) -> Self:
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(self.seed)
            network = nn.Sequential(
                nn.Linear(findings.shape[1], self.hidden), nn.Tanh(), nn.Linear(self.hidden, 2)
            )
        batch = torch.tensor(findings, dtype=torch.float32), torch.tensor(np.asarray(labels))
        # Inside a Slurm job Lightning would take its ranks from Slurm, and requeue the job by itself.
        trainer = Trainer(
            accelerator="cpu", max_steps=self.steps, barebones=True, plugins=[LightningEnvironment()]
        )
        trainer.fit(_Learner(network, self.learning_rate, self.weight_decay), iter([batch] * self.steps))
        self.network_, self.classes_ = network.append(nn.Softmax(1)).eval(), np.array([0, 1])
        return self

    @torch.no_grad()
    def predict_proba(self, findings: np.ndarray) -> np.ndarray:
        return self.network_(torch.tensor(findings, dtype=torch.float32)).numpy()

    @torch.no_grad()
    def graph(self, mean: np.ndarray, scale: np.ndarray) -> bytes:
        """As ONNX, behind this standardisation."""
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


class _Learner(LightningModule):
    def __init__(self, network: nn.Module, learning_rate: float, weight_decay: float):
        super().__init__()
        self.network, self.learning_rate, self.weight_decay = network, learning_rate, weight_decay

    def training_step(self, batch: tuple[Tensor, Tensor]) -> Tensor:
        return functional.cross_entropy(self.network(batch[0]), batch[1])

    def configure_optimizers(self) -> torch.optim.Optimizer:
        return torch.optim.Adam(self.parameters(), self.learning_rate, weight_decay=self.weight_decay)
