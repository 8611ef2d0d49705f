"""Train the screen, and put together everything that `LungFinder` loads."""

import shutil
from pathlib import Path

import pandas as pd
from omegaconf import DictConfig

from mavidh.data.film_content import film_bytes
from mavidh.imaging.preprocess import resize
from mavidh.imaging.reader import read_film
from mavidh.inference.bundle import sha256
from mavidh.inference.lungs import finder_files
from mavidh.inference.screen import NETWORK, Limits
from mavidh.inference.threads import map_ahead
from mavidh.stages.cache import build_once, digest, stage_folder
from mavidh.stages.code import code_digest
from mavidh.stages.prepare import Data
from mavidh.stages.settings import build, plain


def finder_folder(cfg: DictConfig, data: Data, segmenter: Path) -> Path:
    """A folder whose `*.onnx` and `*.npz` files go into the bundle."""
    limits = build(DictConfig({"_target_": f"{Limits.__module__}.Limits", **plain(cfg.screen.limits)}))
    files = [*finder_files(segmenter), train_screen(cfg, data)]

    def assemble(folder: Path) -> None:
        for file in files:
            shutil.copy(file, folder)
        limits.save(folder)

    key = digest([sha256(file) for file in files], cfg.screen.limits)
    return build_once(stage_folder(cfg, "features") / f"finder-{key}", assemble)


def train_screen(cfg: DictConfig, data: Data) -> Path:
    """Mask sets hold few very sick lungs, so it learns from the training cohort too, but from no label."""
    settings = plain(cfg.screen.network)
    films = pd.concat([data.training, data.masks]).drop_duplicates("file")
    films = films.sort_values("digest").head(settings.pop("max_films"))  # the digests shuffle them
    films = films.assign(digest=films["film_digest"].fillna(films["digest"]))[["file", "digest"]]

    def train(folder: Path) -> None:
        from mavidh.training.export.network import export_network
        from mavidh.training.screen.datamodule import DRAWN_AT
        from mavidh.training.screen.fit import fit_screen

        pictures = map_ahead(
            lambda film: resize(read_film(film_bytes(film), size=2 * DRAWN_AT).pixels, DRAWN_AT),
            films.itertuples(),
        )
        network = fit_screen(list(pictures), seed=cfg.seed, accelerator="cpu", **settings)
        export_network(network, folder / NETWORK, inputs=["film"], size=settings["size"])

    key = digest(films["digest"].tolist(), settings, cfg.seed, code_digest(__name__))
    return build_once(stage_folder(cfg, "features") / f"screen-{key}", train) / NETWORK
