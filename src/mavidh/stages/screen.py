"""Train the screen, and put together everything that `LungFinder` loads."""

import shutil
from pathlib import Path

import pandas as pd

from mavidh.data.film_content import film_bytes
from mavidh.inference.bundle import sha256
from mavidh.inference.screen import LIMITS, NETWORK
from mavidh.inference.threads import map_ahead
from mavidh.stages.cache import build_once, digest
from mavidh.stages.code import code_digest
from mavidh.stages.parts import ReadyPart, part_folder, read_learnt, record_learnt
from mavidh.stages.prepare import Data
from mavidh.stages.settings import Settings


def finder_folder(cache: Path, files: list[Path]) -> Path:
    """The segmenter's and the screen's `files` in one folder."""

    def assemble(folder: Path) -> None:
        for file in files:
            shutil.copyfile(file, folder / file.name)

    return build_once(cache / "features" / f"finder-{digest(sorted(map(sha256, files)))}", assemble)


def train_screen(settings: Settings, data: Data) -> ReadyPart:
    """Mask sets hold few very sick lungs, so it learns from the training cohort too, but from no label."""
    assert settings.screen
    network, limits, cache = settings.screen.network, settings.screen.limits, settings.cache / "features"
    eligible = pd.concat([data.training, data.tables.get("masks")]).drop_duplicates("file")
    eligible = eligible.sort_values("digest")  # the digests shuffle them
    if "film_digest" in eligible:
        eligible["digest"] = eligible["film_digest"].fillna(eligible["digest"])
    films = eligible[["file", "digest", "signature"]].head(network.max_films)
    is_real = settings.data.generate is None

    def train(folder: Path) -> None:
        from mavidh.training.export.network import export_network
        from mavidh.training.screen.fit import fit_screen, small_film

        pictures = map_ahead(lambda film: small_film(film_bytes(film)), films.itertuples())
        # Its batches are drawn on the CPU, which takes longer than so small a network's steps.
        fitted = fit_screen(
            list(pictures),
            refuse_phantoms=is_real,
            seed=settings.seed,
            accelerator="cpu",
            **network.model_dump(exclude={"max_films"}),
        )
        export_network(fitted, folder / NETWORK, inputs=["film"], size=network.size)
        record_learnt(folder, films)

    sources = data.sources["training"], data.sources.get("masks")
    recipe = f"screen-{digest(sources, network, is_real, settings.seed, code_digest(__name__))}"
    folder = build_once(part_folder(cache, recipe, "".join(films["digest"]), eligible["digest"]), train)
    limits_folder = build_once(cache / f"limits-{digest(limits, code_digest(__name__))}", limits.save)
    return ReadyPart([folder / NETWORK, limits_folder / LIMITS], list(read_learnt(folder).values()))
