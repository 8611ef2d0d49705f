"""Training the screen's network, which needs no labels: see `decoys`."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from mavidh.imaging.preprocess import resize
from mavidh.progress import progress
from mavidh.training.decoys import draw_decoy, misposed, vary

DRAWN_AT = 96
_SHARE = 16  # a batch has this many chests, as many in a wrong pose, and as many decoys
_SHOWINGS = 3  # of each drawn picture: drawing one costs more than learning from it


class ScreenNetwork(nn.Module):
    """Films from 0 to 1 in; out, the log-odds that each is an upright frontal chest with white bone."""

    def __init__(self, channels: Sequence[int]):
        super().__init__()
        self.layers = nn.Sequential()
        for before, after in pairwise([2, *channels]):
            self.layers.append(nn.Conv2d(before, after, 3, 1 if before == after else 2, 1, bias=False))
            self.layers.extend([nn.BatchNorm2d(after), nn.ReLU()])
        self.layers.append(nn.Conv2d(channels[-1], 1, 1))

    def forward(self, films: Tensor) -> Tensor:
        return self.votes(films).mean(1)

    def votes(self, films: Tensor) -> Tensor:
        """One from each region."""
        # Detail over its local strength shows ribs and spine even where the lungs are as white as the heart.
        detail = films - _local_mean(films)
        detail = detail / (_local_mean(detail.abs()) + 0.01)
        both = torch.cat([4 * films - 2, detail], 1)
        return self.layers(both.contiguous(memory_format=torch.channels_last)).flatten(1)


def fit_screen(
    films: Sequence[np.ndarray], *, size: int, channels: Sequence[int], steps: int, seed: int
) -> ScreenNetwork:
    """`films` are upright chests of `DRAWN_AT` pixels, in 8 bits."""
    rng = np.random.default_rng(seed)
    torch.manual_seed(seed)
    network = ScreenNetwork(channels).to(memory_format=torch.channels_last)
    optimizer = torch.optim.AdamW(network.parameters(), weight_decay=0.05, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 1e-2, total_steps=steps, pct_start=0.15)
    truth = (torch.arange(3 * _SHARE) < _SHARE).float()

    chests, decoys = [], []
    for index in progress(range(steps * _SHARE // _SHOWINGS), "Drawing decoys"):
        film = films[index % len(films)] / np.float32(255)
        chests.append(resize(vary(rng, film), size))
        decoys.append(resize(vary(rng, draw_decoy(rng, film)), size))
    for _ in progress(range(steps), "Training the screen"):
        right, wrong, other = rng.integers(len(chests), size=(3, _SHARE))
        batch = [chests[each] for each in right] + [misposed(rng, chests[each]) for each in wrong]
        # The screen tries every pose of what it is given, so a decoy must fail in each.
        batch += [misposed(rng, decoys[each]) if rng.random() < 0.5 else decoys[each] for each in other]
        batch = [picture[:, :: rng.choice([1, -1])] for picture in batch]
        votes = network.votes(torch.from_numpy(np.stack(batch))[:, None])
        loss = functional.binary_cross_entropy_with_logits(votes.mean(1), truth)
        # Asking each region too keeps one chest-like patch in a photograph from deciding.
        loss += functional.binary_cross_entropy_with_logits(votes, truth[:, None].expand_as(votes))
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        schedule.step()
    return network.eval()


def _local_mean(films: Tensor) -> Tensor:
    for window, padding in (((7, 1), (3, 0)), ((1, 7), (0, 3))):
        films = functional.avg_pool2d(films, window, 1, padding, count_include_pad=False)
    return films
