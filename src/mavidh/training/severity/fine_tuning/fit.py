"""From examples to a trained network, and from an ensemble to examples for its student."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch

from mavidh.imaging.preprocess import resize
from mavidh.inference.head import ratings_among
from mavidh.progress import progress
from mavidh.training.severity.fine_tuning.datamodule import SeverityDataModule
from mavidh.training.severity.fine_tuning.examples import Examples
from mavidh.training.severity.fine_tuning.module import MONITOR, SeverityModule
from mavidh.training.severity.fine_tuning.network import Ensemble
from mavidh.training.severity.model import Targets
from mavidh.training.trainer import Checkpoints, Watcher, train

_BATCH = 32
_TRUST_IN_READERS = 0.5  # where a film is rated, the student's target lies this far from the teacher's


@dataclass(frozen=True)
class Schedule:
    """`unrated_share` of each epoch's films have no reader's rating: they teach by their map or a teacher."""

    epochs: int
    films_per_epoch: int
    batch_size: int
    unrated_share: float


def fine_tune(
    module: SeverityModule,
    examples: Examples,
    targets: Targets,
    schedule: Schedule,
    *,
    title: str,
    seed: int,
    checkpoints: Path,
    watcher: Watcher,
    trainer_options: Mapping[str, Any],
    loader_workers: int = 0,
) -> None:
    """Train in place, on the films that are not `held_out`, going on from any checkpoint in `checkpoints`.

    The last epoch is kept and not the best, so that the held-out films have chosen nothing.
    """
    films = examples.films
    teaches = ~films["held_out"] & (films["has_map"] | ~np.isnan(examples.shares(targets)).all(1))
    taught = examples[teaches]
    rated = taught.films["is_rated"]
    shares = rated.map({True: 1 - schedule.unrated_share, False: schedule.unrated_share})
    taught.films["weight"] = shares / rated.map(rated.value_counts())
    data = SeverityDataModule(
        taught,
        examples[films["held_out"]],
        targets,
        films_per_epoch=schedule.films_per_epoch,
        batch_size=schedule.batch_size,
        seed=seed,
        workers=loader_workers,
    )
    train(
        module,
        data,
        title=title,
        seed=seed,
        options=trainer_options,
        epochs=schedule.epochs,
        checkpoints=Checkpoints(checkpoints, MONITOR, "min", patience=None),
        watcher=watcher,
    )


@torch.no_grad()
def predict(
    ensemble: Ensemble, examples: Examples, targets: Targets, device: torch.device | str
) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """Each rating by its column, and the maps (films, m, m). It leaves `ensemble` on the CPU."""
    ensemble.to(device).eval()
    outputs = []
    for layers in progress(torch.from_numpy(examples.layers).split(_BATCH), "Rating lungs"):
        outputs.append([output.cpu() for output in ensemble(*(layers[:, :2].to(device) / 255).split(1, 1))])
    maps, features = (torch.cat(parts).numpy() for parts in zip(*outputs, strict=True))
    return ratings_among(ensemble.cpu().findings()(features), targets.columns, targets.scales), maps[:, 0]


def label_by_teacher(
    teacher: Ensemble, examples: Examples, targets: Targets, device: torch.device | str
) -> Examples:
    """Every film that is not held out gets every rating, and a map if the teacher has learnt from any."""
    ratings, maps = predict(teacher, examples, targets, device)
    films, layers = examples.films.copy(), examples.layers.copy()
    taught, readers = ~films["held_out"], films.reindex(columns=targets.ratings)
    predicted = pd.DataFrame(ratings)[targets.ratings]
    blended = predicted + _TRUST_IN_READERS * (readers - predicted).fillna(0)
    films[targets.ratings] = blended.where(taught, readers, axis=0)
    if films["has_map"].any():
        for row in np.flatnonzero(taught & ~films["has_map"]):
            layers[row, 2] = (resize(maps[row], layers.shape[-1]) * layers[row, 1]).round()
        films["has_map"] |= taught
    return Examples(films, layers)
