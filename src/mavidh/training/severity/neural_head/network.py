"""A multilayer perceptron with one hidden layer."""

from torch import nn


class HeadNetwork(nn.Sequential):
    """Takes standardised findings (films, `findings`), and gives the two classes' logits (films, 2)."""

    def __init__(self, findings: int, hidden: int):
        super().__init__(nn.Linear(findings, hidden), nn.Tanh(), nn.Linear(hidden, 2))
