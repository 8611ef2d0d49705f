"""Put together everything that `LungFinder` loads."""

from pathlib import Path

from omegaconf import DictConfig

from mavidh.stages.prepare import Data


def finder_folder(cfg: DictConfig, data: Data, segmenter: Path) -> Path:
    """A folder whose `*.onnx` and `*.npz` files go into the bundle."""
    return segmenter
