"""Narrow a search among many films' edges to the few that could match."""

from collections.abc import Sequence
from math import ceil

import numpy as np

_FEWEST_FILMS = 1000  # fewer are soon searched whole, and might give poor directions
_DIRECTIONS = 64
_SAMPLE = 2000  # films that the directions are found from
_NEAR = 0.45  # the correlation of two sketches; docs/data.md has the measured margin


class EdgeIndex:
    """Holds a short sketch of each row of `edges`, which are (films, views, features).

    A sketch is the row along the films' principal directions, each scaled to the same spread. So what all
    chests share counts no more than what tells them apart.
    """

    def __init__(self, edges: np.ndarray):
        self._films = len(edges)
        if self._films < _FEWEST_FILMS:
            return
        rows = edges[:: ceil(self._films / _SAMPLE)].reshape(-1, edges.shape[2])
        spreads, directions = np.linalg.eigh(rows.T @ rows)
        self._basis = directions[:, -_DIRECTIONS:] / np.sqrt(spreads[-_DIRECTIONS:].clip(1))
        self._sketches = self._sketch(edges.swapaxes(0, 1).reshape(-1, edges.shape[2]))

    def near(self, films: Sequence[np.ndarray]) -> list[np.ndarray]:
        """For each film's (views, features): the positions of the films that one of its views is near."""
        if self._films < _FEWEST_FILMS:
            return [np.arange(self._films)] * len(films)
        products = self._sketch(np.concatenate(films)) @ self._sketches.T
        np.abs(products, out=products)  # a negative's edges are opposite
        return [
            np.flatnonzero(views.reshape(-1, self._films).max(axis=0) >= _NEAR)
            for views in np.split(products, np.cumsum([*map(len, films)])[:-1])
        ]

    def _sketch(self, rows: np.ndarray) -> np.ndarray:
        sketches = rows @ self._basis
        return sketches / np.linalg.norm(sketches, axis=1, keepdims=True).clip(1e-9)
