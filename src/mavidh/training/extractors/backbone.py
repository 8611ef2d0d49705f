"""Any timm model, frozen, with its feature maps averaged under the lung mask."""

from collections.abc import Mapping, Sequence
from statistics import mean
from typing import Any

import timm
import torch
from torch import Tensor
from torch.nn import functional

from mavidh.errors import MavidhError
from mavidh.training.extractors.base import Extractor, pool_zones


class Backbone(Extractor):
    """Gives (batch, 6 * channels): each zone's mean of the feature maps of the timm `model`.

    `layers` index timm's feature maps, `size` is the film's side, and `options` go to `timm.create_model`.
    """

    by_zone = True

    def __init__(
        self, *, model: str, layers: Sequence[int], size: int, options: Mapping[str, Any] | None = None
    ):
        super().__init__()
        self.size, self.names = size, []
        settings = {"pretrained": True, "features_only": True, "out_indices": tuple(layers), "in_chans": 1}
        try:
            if getattr(
                timm.get_pretrained_cfg(model.removeprefix("hf-hub:timm/")), "fixed_input_size", False
            ):
                settings["img_size"] = size
            self.network = timm.create_model(model, **settings | dict(options or {})).eval()
        except KeyError as error:
            if error.args != ("architecture",):
                raise
            raise MavidhError(
                f"{model} is not in timm's format: its config.json names no architecture, as is usual for "
                "transformers' models. Use timm's name for it: for DINOv2-small, "
                "extractor.model=vit_small_patch14_dinov2.lvd142m. timm.list_pretrained() gives the others."
            ) from error
        except (OSError, RuntimeError, TypeError, IndexError, AssertionError) as error:
            raise MavidhError(f"timm could not load layers {list(layers)} of {model}: {error}") from error
        trained_with = self.network.pretrained_cfg
        self._mean, self._std = mean(trained_with["mean"]), mean(trained_with["std"])

    def maps(self, film: Tensor) -> list[Tensor]:
        """From (batch, 1, size, size), from 0 to 1, to a (batch, channels, n, n) for each of `layers`."""
        return [_layer_norm(layer) for layer in self.network((film - self._mean) / self._std)]

    def forward(self, film: Tensor, mask: Tensor) -> Tensor:
        return torch.cat([pool_zones(layer, mask) for layer in self.maps(film)], 2).flatten(1)


def _layer_norm(maps: Tensor) -> Tensor:
    """Transformers have a few tokens of enormous size, which would swamp a zone's average."""
    return functional.layer_norm(maps.permute(0, 2, 3, 1), [int(maps.shape[1])]).permute(0, 3, 1, 2)
