"""Any timm or Hugging Face model, with its feature maps averaged under the lung mask."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import timm
import torch
from timm.data import IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD
from torch import Tensor, nn
from torch.nn import functional

from mavidh.errors import MavidhError
from mavidh.training.extractors.base import Extractor, pool_zones


class Backbone(Extractor):
    """Gives (batch, 6 * channels): each zone's mean of the feature maps of `model`.

    `model` is timm's name for it, or a repository or folder that transformers can load. `layers` index the
    feature maps as that library does, `size` is the film's side, and `options` go to the library.
    """

    by_zone = True

    def __init__(
        self, *, model: str, layers: Sequence[int], size: int, options: Mapping[str, Any] | None = None
    ):
        super().__init__()
        self.size, self.names = size, []
        is_timms = "/" not in model or model.startswith(("hf-hub:", "hf_hub:", "local-dir:"))
        load = _timm_model if is_timms else _TransformersModel
        self.network = load(model, tuple(layers), size, dict(options or {})).eval()
        self._channels_last = getattr(self.network, "output_fmt", None) == "NHWC"  # as Swin's maps are
        trained_with = self.network.pretrained_cfg
        self._mean, self._std = (float(np.mean(trained_with[name])) for name in ("mean", "std"))

    def maps(self, film: Tensor) -> list[Tensor]:
        """From (batch, 1, size, size), from 0 to 1, to a (batch, channels, n, n) for each of `layers`."""
        maps = self.network((film - self._mean) / self._std)
        return [_layer_norm(layer.permute(0, 3, 1, 2) if self._channels_last else layer) for layer in maps]

    def forward(self, film: Tensor, mask: Tensor) -> Tensor:
        return torch.cat([pool_zones(layer, mask) for layer in self.maps(film)], 2).flatten(1)


def _timm_model(model: str, layers: tuple[int, ...], size: int, options: dict[str, Any]) -> Any:
    settings = {"pretrained": True, "features_only": True, "out_indices": layers, "in_chans": 1}
    try:
        asked, cache = {"img_size": size}, options.get("cache_dir")
        if "img_size" in timm.models.resolve_model_input_args(model, asked, cache_dir=cache):
            settings["img_size"] = size
        return timm.create_model(model, **settings | options)
    except KeyError as error:
        if error.args != ("architecture",):
            raise
        raise MavidhError(
            f"{model} is not in timm's format: its config.json names no architecture, as is usual for "
            f"transformers' models. Name it as {model.partition(':')[2]} for transformers to load it."
        ) from error
    except (OSError, RuntimeError, TypeError, IndexError, AssertionError) as error:
        raise MavidhError(f"timm could not load layers {list(layers)} of {model}: {error}") from error


class _TransformersModel(nn.Module):
    """A Hugging Face repository or folder, as transformers' backbone. None of its code is run."""

    def __init__(self, model: str, layers: tuple[int, ...], size: int, options: dict[str, Any]):
        super().__init__()
        self._arguments = model, layers, size, options
        try:
            from transformers import MODEL_FOR_BACKBONE_MAPPING, AutoConfig, ImageProcessingMixin
        except ImportError as error:
            raise MavidhError(
                f"{model} needs transformers: install mavidh with its `transformers` extra."
            ) from error
        try:
            # `AutoBackbone` would ask the Hub about a local folder too, and fail.
            kind: Any = MODEL_FOR_BACKBONE_MAPPING[
                type(AutoConfig.from_pretrained(model, trust_remote_code=False))
            ]
            self.network = kind.from_pretrained(
                model, out_indices=list(layers), **{"dtype": torch.float32} | options
            )
        except (OSError, ValueError, TypeError, KeyError) as error:
            raise MavidhError(
                f"transformers could not load layers {list(layers)} of {model}: {error}"
            ) from error
        processor: dict[str, Any] = {}
        with suppress(OSError):  # weights may come without one
            processor, _ = ImageProcessingMixin.get_image_processor_dict(model)
        self.pretrained_cfg = {
            "mean": processor.get("image_mean") or IMAGENET_DEFAULT_MEAN,
            "std": processor.get("image_std") or IMAGENET_DEFAULT_STD,
        }

    def forward(self, film: Tensor) -> Sequence[Tensor]:
        return self.network(film.expand(-1, 3, -1, -1)).feature_maps

    def __reduce__(self) -> tuple[Any, ...]:
        """DDP pickles it, and transformers' hooks cannot be pickled, so each process loads it anew."""
        learns = [weight.requires_grad for weight in self.parameters()]
        return type(self), self._arguments, (self.state_dict(), learns, self.training)

    def __setstate__(self, state: Any) -> None:
        weights, learns, training = state
        self.train(training).load_state_dict(weights)
        for weight, is_learnt in zip(self.parameters(), learns, strict=True):
            weight.requires_grad_(is_learnt)


def _layer_norm(maps: Tensor) -> Tensor:
    """Transformers have a few tokens of enormous size, which would swamp a zone's average."""
    return functional.layer_norm(maps.permute(0, 2, 3, 1), [int(maps.shape[1])]).permute(0, 3, 1, 2)
