"""Copies of a film that should get its own ratings, and heads that cannot tell the two apart."""

import zlib
from collections.abc import Callable
from dataclasses import replace

import numpy as np
from pydantic import NonNegativeFloat
from pydantic.dataclasses import dataclass

from mavidh.errors import Refusal
from mavidh.imaging.alterations import alter_at_random
from mavidh.imaging.preprocess import Box
from mavidh.inference.head import Findings
from mavidh.inference.lungs import LungFinder, Lungs
from mavidh.tasks.scale import ZONES

_SHIFT = 0.025  # the spread of each edge of the lungs' box, as a share of its width
_FLOOR = 1e-3  # of the features' whole variance; a direction that varies less than this is left as it is


def altered(lungs: Lungs, finder: LungFinder) -> Lungs:
    """It goes through the reader and the segmenter too, since their wavering also moves a score."""
    try:
        return finder.find(alter_at_random(lungs.film.unsquashed(), _rng_for(lungs)))
    except Refusal:
        return lungs


def shifted(lungs: Lungs, finder: LungFinder) -> Lungs:
    """A transformer's features jump when the crop moves by a fraction of a patch."""
    box = lungs.box
    return replace(lungs, box=Box(*_rng_for(lungs).normal(box, _SHIFT * (box.right - box.left)).tolist()))


TWINS: dict[str, Callable[[Lungs, LungFinder], Lungs]] = {twin.__name__: twin for twin in (altered, shifted)}


@dataclass(frozen=True, config={"extra": "forbid"})
class TwinWeights:
    """How much the gap between a film's ratings and those of each of its `TWINS` counts against a head."""

    altered: NonNegativeFloat = 0
    shifted: NonNegativeFloat = 0

    @property
    def views(self) -> list[str]:
        return [name for name in TWINS if getattr(self, name)]

    def steady(self, findings: Findings, features: np.ndarray, twins: np.ndarray, by_zone: bool) -> Findings:
        """The linear map that is nearest to `findings` on these films, at that cost. It needs no ratings.

        `features` is (films, features). `twins` is (views, films, features), or empty for a control.
        """
        if not len(twins):
            return findings
        blocks, centre = len(ZONES) if by_zone else 1, features.mean(0, np.float64)
        signal = _covariance(features - centre, blocks)
        signal += _FLOOR * signal.trace() * np.eye(len(signal))
        noise = sum(
            getattr(self, name) * _covariance(twin - features, blocks)
            for name, twin in zip(self.views, twins, strict=True)
        )
        by_block = findings.weights.reshape(blocks, len(signal), -1)
        weights = np.concatenate(np.linalg.solve(signal + noise, signal) @ by_block)
        # That filter also draws every rating towards its mean, so each is stretched back.
        old, new = ((features - centre) @ each for each in (findings.weights, weights))
        weights *= (old * new).sum(0) / np.maximum((new * new).sum(0), np.finfo(float).tiny)
        bias = findings.bias + centre @ (findings.weights - weights)
        return replace(findings, weights=weights.astype(np.float32), bias=bias.astype(np.float32))


def _covariance(deviations: np.ndarray, blocks: int) -> np.ndarray:
    """Of one zone's features. What all zones share counts more, as it adds up in a total."""
    by_block = deviations.reshape(-1, blocks, deviations.shape[-1] // blocks).astype(np.float64)
    rows = np.concatenate(by_block + by_block.mean(1, keepdims=True))
    return rows.T @ rows / len(rows)


def _rng_for(lungs: Lungs) -> np.random.Generator:
    """A film has the same twin in every run."""
    return np.random.default_rng(zlib.crc32(lungs.film.pixels.tobytes()))
