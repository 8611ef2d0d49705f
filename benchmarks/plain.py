"""The plain stack: the paper's pipeline, written from the smp and torchxrayvision tutorials.

Its weights are random, which costs the same time. `python -m benchmarks.plain FILE` scores one file.
"""

import sys
from collections.abc import Callable

import cv2
import numpy as np
import segmentation_models_pytorch as smp
import torch
import torchxrayvision as xrv


def load_grey(file: str, size: int) -> np.ndarray:
    picture = cv2.resize(xrv.utils.load_image(file)[0], (size, size), interpolation=cv2.INTER_AREA)
    return ((picture + 1024) * 255 / 2048).astype(np.uint8)


def as_batch(picture: np.ndarray) -> torch.Tensor:
    return torch.from_numpy(picture).float()[None, None] / 255


def plain_stack() -> Callable[[str], float]:
    segmenter = smp.Unet("resnet34", encoder_weights=None, in_channels=1).eval()
    densenet, scorer = xrv.models.DenseNet().eval(), torch.nn.Linear(18, 1)

    @torch.inference_mode()
    def score(file: str) -> float:
        film = load_grey(file, 512)
        logits = segmenter(as_batch(cv2.equalizeHist(film)))[0, 0]
        mask = (logits >= logits.median()).numpy().astype(np.uint8)  # never empty, whatever the weights
        mask = cv2.morphologyEx(mask, cv2.MORPH_CLOSE, np.ones((15, 15), np.uint8))
        left, top, width, height = cv2.boundingRect(mask)
        lungs = cv2.resize((film * mask)[top : top + height, left : left + width], (512, 512))
        lungs = cv2.createCLAHE(3, (64, 64)).apply(cv2.equalizeHist(lungs))
        return scorer(densenet(as_batch(cv2.resize(lungs, (224, 224))) * 2048 - 1024)).sigmoid().item()

    return score


if __name__ == "__main__":
    print(plain_stack()(sys.argv[1]))
