"""Random changes to whole batches of films, on the device that trains.

The generic changes are plain torch because no library's transform fits. torchvision draws one set of
parameters for a whole batch, and cannot repeat a film's edge pixels. Kornia repeats them with border padding,
which MPS lacks in torch 2.9, its noise has one strength for all films, and its transforms are slower.
"""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from mavidh.training.resample import average_to, sample_with_border

_EQUALISED_SPREAD = 12**-0.5  # the standard deviation of grey levels that are uniform from 0 to 1


@dataclass(frozen=True)
class Augmentation:
    """Each film draws its own amount of each change, up to these limits."""

    degrees: float  # of rotation, either way
    scale: float  # zoom, as a share of the size; the width is also stretched by up to half of this
    shift: float  # as a share of the side
    mirror: bool  # whether half the films are flipped from left to right
    flatten: float  # the share of the large-scale contrast that is removed, in half the films
    haze: float  # how far the lungs are whitened on average, from 0 to 1, in half the films
    gamma: float  # the natural logarithm of the exponent, either way
    noise: float  # the standard deviation of Gaussian noise, in half the films
    lettering: float  # the share of films that get a strip like burnt-in text
    abdomen: float = 0  # the share of their height that the lungs lose to the abdomen, in half the films
    local_contrast: float = 0  # how far the contrast is evened out place by place, in half the films
    wires: float = 0  # the share of films that get bright lines, like leads and tubes
    cropping: float = 0  # the share of films that are cropped, so that a lung runs off their edge

    def __call__(self, films: Tensor, masks: Tensor, size: int) -> tuple[Tensor, Tensor]:
        """Takes films and masks (batch, 1, n, n) and gives them (batch, 1, size, size), all from 0 to 1."""
        if self.abdomen:
            films, masks = self._lengthen_abdomen(films, masks)
        layers = self._affine(self._even_out_contrast(self._flatten(films)), masks)
        films, masks = functional.interpolate(layers, size, mode="bilinear", antialias=True).split(1, dim=1)
        return self._add_lettering(self._change_intensity(self._add_wires(films), masks)), masks

    def _lengthen_abdomen(self, films: Tensor, masks: Tensor) -> tuple[Tensor, Tensor]:
        """Published films end just under the lungs, so masks would leak down a bedside film's abdomen."""
        places = torch.linspace(0, 1, films.shape[-1], device=films.device)
        base = (masks.amax(3, keepdim=True) * places[:, None]).amax(2, keepdim=True).clamp(0.3, 0.97)
        raised = base * (1 - self.abdomen * _uniform(1, films)[0].relu())
        rows = places[:, None]
        rows = torch.where(rows < raised, rows * base / raised, 1 - (1 - rows) * (1 - base) / (1 - raised))
        grid = torch.stack(torch.broadcast_tensors(places, rows[:, 0]), 3) * 2 - 1
        films, masks = functional.grid_sample(torch.cat([films, masks], 1), grid, align_corners=True).split(
            1, 1
        )
        # The histogram is equalised again, because a large abdomen takes up most of the grey levels.
        levels = (films * 255).round().long().flatten(1)
        counts = films.new_zeros(len(films), 256).scatter_add(1, levels, torch.ones_like(films).flatten(1))
        ranks = (counts.cumsum(1) - counts / 2) / levels.shape[1]
        return ranks.gather(1, levels).view_as(films), masks

    def _flatten(self, films: Tensor) -> Tensor:
        """Bedside systems even out the large contrasts, which leaves the abdomen as dark as a lung."""
        (amount,) = _uniform(1, films).relu()
        broad = functional.interpolate(average_to(films, 6), films.shape[-2:], mode="bicubic")
        flat = films - self.flatten * amount.sqrt() * broad
        spread, mean = torch.std_mean(flat, (2, 3), keepdim=True)
        return (0.5 + (flat - mean) * _EQUALISED_SPREAD / spread.clamp(1e-3)).clamp(0, 1)

    def _even_out_contrast(self, films: Tensor) -> Tensor:
        """As CLAHE does, which brings out the ribs over the abdomen as if they lay over lung."""
        if not self.local_contrast:
            return films

        def local_mean(pictures: Tensor) -> Tensor:
            return functional.interpolate(average_to(pictures, 10), films.shape[-2:], mode="bilinear")

        detail = films - local_mean(films)
        evened = 0.5 + 0.25 * detail / (local_mean(detail.abs()) + 0.02)
        return films.lerp(evened, self.local_contrast * _uniform(1, films)[0].relu()).clamp(0, 1)

    def _add_wires(self, films: Tensor) -> Tensor:
        """Each is the line along which a smooth random surface is zero."""
        if not self.wires:
            return films
        surfaces = torch.randn(len(films), 3, 3, 3, device=films.device)
        surfaces = functional.interpolate(surfaces, films.shape[-2:], mode="bicubic", align_corners=True)
        slopes = torch.hypot(*torch.gradient(surfaces, dim=(2, 3))) + 1e-6
        lines = (1 - surfaces.abs() / slopes).relu().amax(1, keepdim=True)
        chance, ink = _uniform(2, films).abs()
        return films.lerp(films.new_ones(()), lines * ink * (chance < self.wires))

    def _affine(self, films: Tensor, masks: Tensor) -> Tensor:
        angle, zoom, stretch, right, down, side, edge = _uniform(7, films).flatten(1)
        angle = torch.deg2rad(angle * self.degrees)
        height = 1 + zoom * self.scale
        width = height * (1 + stretch * self.scale / 2) * (side.sign() if self.mirror else 1)
        rows = [
            *(width * angle.cos(), -height * angle.sin(), 2 * self.shift * right),
            *(width * angle.sin(), height * angle.cos(), 2 * self.shift * down),
        ]
        matrices = self._crop(torch.stack(rows, 1).view(-1, 2, 3))
        grid = functional.affine_grid(matrices, list(films.shape), False)
        layers = functional.grid_sample(torch.cat([films, masks], 1), grid, align_corners=False)
        # Three films in four repeat their edge pixels, so that the network cannot rely on a black surround.
        extended = sample_with_border(films, grid)
        layers[edge > -0.5, :1] = extended[edge > -0.5]
        return layers

    def _crop(self, matrices: Tensor) -> Tensor:
        """Otherwise a mask would round off before the edge, and hide that the lung is cut."""
        if not self.cropping:
            return matrices
        chance, amount, axis, side = _uniform(4, matrices).flatten(1)[..., None]
        lost = (
            (chance.abs() < self.cropping)
            * (0.2 + 0.25 * amount.abs())
            * torch.cat([axis > 0.3, axis <= 0.3], 1)
        )
        stretch, shift = matrices[..., :2], matrices[..., 2:]
        return torch.cat(
            [stretch * (1 - lost[:, None]), shift + stretch @ (side.sign() * lost)[..., None]], 2
        )

    def _change_intensity(self, films: Tensor, masks: Tensor) -> Tensor:
        gamma, strength, noise = _uniform(3, films)
        # Mask sets hold few very sick lungs, so half the films get clouds that whiten theirs.
        clouds = torch.rand(len(films), 1, 6, 6, device=films.device)
        clouds = clouds * average_to(masks, 6)
        clouds = functional.interpolate(clouds, films.shape[-2:], mode="bilinear")
        films = films + (1 - films) * (2 * self.haze * strength.relu() * clouds).clamp(max=1)
        # Noise makes the masks robust to a file's rounding errors.
        films = films + self.noise * noise.relu() * torch.randn_like(films)
        return films.clamp(1e-4, 1) ** (gamma * self.gamma).exp()

    def _add_lettering(self, films: Tensor) -> Tensor:
        """A speckled strip near the top or the bottom, as burnt-in text looks at this size."""
        x, y, width, height, ink, chance = _uniform(6, films)
        places = torch.linspace(-1, 1, films.shape[-1], device=films.device)
        across = (places - x).abs() < 0.25 + 0.2 * width
        down = (places[:, None] - y.sign() * (1 - 0.3 * y.abs())).abs() < 0.045 + 0.025 * height
        strip = across & down & (chance.abs() < self.lettering)
        return films.lerp((ink > -0.5).float(), strip * (2 * torch.rand_like(films)).clamp(max=1))


def _uniform(count: int, films: Tensor) -> Tensor:
    """`count` random numbers from -1 to 1 for each film, as (count, batch, 1, 1, 1)."""
    return torch.rand(count, len(films), 1, 1, 1, device=films.device) * 2 - 1
