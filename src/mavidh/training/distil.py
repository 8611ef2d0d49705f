"""Teaching a student its teacher's feature maps, which needs no labels."""

from dataclasses import dataclass

import torch
from lightning_fabric import Fabric
from lightning_fabric.plugins.environments import LightningEnvironment
from torch import Tensor
from torch.nn import functional

from mavidh.progress import progress
from mavidh.training.extractors.backbone import Backbone
from mavidh.training.extractors.base import pool_zones
from mavidh.training.precision import fastest_layout, fastest_precision, for_training
from mavidh.training.resample import average_to, sample_with_border
from mavidh.training.student import Student

_ZONE_WEIGHT = 3  # single places teach more, but the zones' means are what is served


@dataclass(frozen=True)
class Lessons:
    steps: int
    batch_size: int
    learning_rate: float

    def teach(
        self, student: Student, teacher: Backbone, views: Tensor, *, accelerator: str, precision: str | None
    ) -> None:
        """`views` is (films, 2, size, size): pictures of the lungs and their masks, in 8 bits."""
        fabric = Fabric(
            accelerator=accelerator,
            devices=1,
            precision=precision or fastest_precision(accelerator),  # type: ignore[arg-type]
            plugins=[LightningEnvironment()],  # or it would take its ranks from Slurm
        )
        for_training(student).to(fabric.device).to(memory_format=fastest_layout(fabric.device)).train()
        teacher.to(fabric.device).requires_grad_(False)

        def teachers_maps(films: Tensor) -> list[Tensor]:
            return teacher.maps(_resize(films, teacher.size))

        sample = teachers_maps(views[: self.batch_size, :1].to(fabric.device) / 255)
        student.usual[:, 0, 0] = torch.cat([each.mean((0, 2, 3)) for each in sample])
        optimizer = torch.optim.AdamW(student.parameters(), weight_decay=0.05, fused=True)
        schedule = torch.optim.lr_scheduler.OneCycleLR(
            optimizer, self.learning_rate, self.steps, pct_start=0.1
        )
        scaled = fabric.setup_optimizers(optimizer)
        for _ in progress(range(self.steps), "Distilling the extractor"):
            pairs = views[torch.randint(len(views), (2, self.batch_size))].to(fabric.device) / 255
            films, masks = _invent(*pairs)
            with fabric.autocast():
                found, maps = student.maps(films), teachers_maps(films)
            wanted = torch.cat([_resize(each.float(), found.shape[-1]) for each in maps], 1)
            optimizer.zero_grad()
            fabric.backward(_loss(found - wanted, masks))
            scaled.step()  # type: ignore[union-attr]
            schedule.step()


def _loss(errors: Tensor, masks: Tensor) -> Tensor:
    weights = average_to(masks, errors.shape[-1])
    by_place = (errors.square().mean(1, keepdim=True) * weights).sum() / weights.sum()
    return by_place + _ZONE_WEIGHT * pool_zones(errors, masks).square().mean()


def _invent(views: Tensor, others: Tensor) -> tuple[Tensor, Tensor]:
    """New lungs and their masks, from pairs of real ones: a few hundred would soon be learnt by heart."""
    (films, masks), (patches, inside) = (_warp(each).split(1, 1) for each in (views, others))
    mixing, sharpness, haze, contrast, grain = torch.rand(5, len(views), 1, 1, 1, device=views.device)
    films = films.lerp(patches, (0.7 * _clouds(films, 3) + 1.5 * mixing - 0.6).clamp(0, 1) * masks * inside)
    change = (
        (1.6 * sharpness - 0.5) * (films - functional.avg_pool2d(films, 5, 1, 2, count_include_pad=False))
        + 0.08 * haze * _clouds(films, 5)
        + (0.5 * contrast - 0.2) * (films - 0.5)
        + 0.015 * grain**2 * torch.randn_like(films)
    )
    return (films + masks * change).clamp(0, 1), masks


def _warp(views: Tensor) -> Tensor:
    moves = torch.eye(2, 3) + torch.randn(len(views), 2, 3) * torch.tensor([0.05, 0.04, 0.03])
    moves[:, 0] *= torch.randn(len(views), 1).sign()  # mirrors half of them
    grid = functional.affine_grid(moves.to(views.device), list(views.shape), align_corners=False)
    bends = 0.04 * _clouds(views, 4).permute(0, 2, 3, 1)
    return sample_with_border(views, grid + bends)


def _clouds(like: Tensor, across: int) -> Tensor:
    coarse = torch.randn(*like.shape[:2], across, across, device=like.device)
    return functional.interpolate(coarse, like.shape[-1], mode="bilinear")


def _resize(maps: Tensor, size: int) -> Tensor:
    return (
        maps
        if maps.shape[-1] == size
        else functional.interpolate(maps, size, mode="bilinear", antialias=True)
    )
