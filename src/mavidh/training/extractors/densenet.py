"""The paper's extractor: the 18 pathology scores of torchxrayvision's DenseNet."""

import warnings
from pathlib import Path
from urllib.parse import urlsplit

import torch
from torch import Tensor

from mavidh.errors import MavidhError
from mavidh.training.extractors.base import Extractor
from mavidh.training.extractors.pickled_weights import read_weights

with warnings.catch_warnings():  # importing it switches off every warning of the process
    import torchxrayvision as xrv

RELEASE = xrv.models.model_urls["densenet121-res224-all"]


class Pathologies(Extractor):
    """Gives (batch, 18) scores from 0 to 1, where 0.5 is each pathology's operating point.

    `weights` is a local file. Without it, torchxrayvision's release is fetched into its cache.
    """

    by_zone = False

    def __init__(self, *, weights: str | None = None):
        super().__init__()
        self.size, self.names = RELEASE["input_resolution"], list(RELEASE["labels"])
        self.network = load_densenet(weights)
        self._thresholds = torch.tensor(RELEASE["op_threshs"])

    def forward(self, film: Tensor, mask: Tensor) -> Tensor:
        probability, threshold = self.network(film * 2048 - 1024).sigmoid(), self._thresholds
        # torchxrayvision's `op_norm`, without the boolean indexing that a trace would freeze.
        return torch.where(
            probability < threshold,
            probability / (2 * threshold),
            1 - (1 - probability) / (2 * (1 - threshold)),
        )


def cached_weights() -> Path:
    """Where torchxrayvision keeps the released weights. The file may not be there yet."""
    return Path(xrv.utils.get_cache_dir()).expanduser() / Path(urlsplit(RELEASE["weights_url"]).path).name


def load_densenet(weights: str | None) -> torch.nn.Module:
    """The network that gives raw logits, for input from -1024 to 1024."""
    path = Path(weights).expanduser() if weights else cached_weights()
    missing = (
        f"The DenseNet's weights are missing: save {RELEASE['weights_url']} as {path}, "
        "or name a copy with extractor.weights=FILE"
    )
    if not weights and not path.is_file():
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            torch.hub.download_url_to_file(RELEASE["weights_url"], str(path))
        except OSError as error:
            raise MavidhError(f"{missing} (the download failed: {error})") from error
    if not path.is_file():
        raise MavidhError(missing)
    network = xrv.models.DenseNet(num_classes=len(RELEASE["labels"]))
    try:
        saved = read_weights(path)
        network.load_state_dict({name: saved[name] for name in network.state_dict()})
    except Exception as error:  # a damaged pickle can fail in any way
        raise MavidhError(f"{path} does not hold the DenseNet's weights: {error!r}") from error
    return network.eval()
