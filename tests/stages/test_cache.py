"""Nothing is computed twice, and nothing outlives what it was computed from."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest
import torch
from harness import changed, cli
from omegaconf import OmegaConf

from mavidh.inference import graph
from mavidh.inference.bundle import sha256
from mavidh.stages.cache import build_once
from mavidh.stages.extract import export_extractor
from mavidh.stages.prepare import prepare
from mavidh.stages.runner import Runner
from mavidh.stages.segmenter import segmenter_folder
from mavidh.stages.target import Target
from mavidh.tracking.runs import flatten
from mavidh.training.extractors.zones import ZoneStatistics
from mavidh.training.severity import feature_store as store_module
from mavidh.training.severity.views import SERVED


@pytest.fixture
def runner(project, demo_run):
    return Runner.of(demo_run)


@pytest.fixture
def settings(runner):
    return runner.settings


def segmenter_key(settings, data):
    return segmenter_folder(settings, data).name


def each_changed(settings, *groups):
    """Copies of `settings`, each with another of the groups' numbers and switches changed."""
    config = OmegaConf.create(settings.config)
    for key in flatten({group: settings.config[group] for group in groups}):
        if isinstance(value := OmegaConf.select(config, key), int | float):
            yield changed(settings, **{key: not value if isinstance(value, bool) else value + 1})


def all_differ(keys):
    return len(set(keys)) == len(keys) > 10


def change_pixels(file, level):
    pixels = cv2.imread(str(file), cv2.IMREAD_GRAYSCALE)
    pixels[100:120, 60:80] = level if pixels[110, 70] != level else 255 - level
    cv2.imwrite(str(file), pixels)


def test_each_setting_invalidates_what_depends_on_it(runner, settings):
    data, networks = runner.data, runner.networks
    variants = [settings, *each_changed(settings, "segmenter", "trainer", "seed")]
    assert all_differ([segmenter_key(variant, data) for variant in variants])

    variants = [settings, *each_changed(settings, "preprocess")]
    stores = [
        replace(networks, preprocessing=variant.preprocess).store(settings.cache) for variant in variants
    ]
    assert all_differ([store.folder for store in stores])

    variants = [settings, *each_changed(settings, "screen", "findings", "scorer", "cv", "int8")]
    assert all_differ([Runner(variant).recipe_key for variant in variants])

    other = changed(settings, split__seed=1)
    assert segmenter_key(other, prepare(other)) != segmenter_key(settings, data)
    harmless = changed(settings, loader_workers=2, run_name="other", register=False)
    assert segmenter_key(harmless, data) == segmenter_key(settings, data)
    assert Runner(harmless).recipe_key == runner.recipe_key


def test_weights_invalidate_the_features(runner, settings, tmp_path, monkeypatch):
    copies = {
        name: replace(part, files=[Path(shutil.copy(file, tmp_path)) for file in part.files])
        for name, part in runner.networks.parts.items()
    }
    networks = replace(runner.networks, **copies)
    folders = [networks.store(tmp_path / "cache").folder]
    for file in (file for part in copies.values() for file in part.files):
        file.write_bytes(file.read_bytes() + b"\0")
        folders.append(networks.store(tmp_path / "cache").folder)
    assert len(set(folders)) == len(folders) > 3

    class Weighted(ZoneStatistics):
        def __init__(self, gain):
            super().__init__(size=112)
            self.register_buffer("gain", torch.tensor(gain))

    graphs = []
    for gain, model in [(1.0, "a"), (1.0, "a"), (2.0, "a"), (1.0, "b")]:
        monkeypatch.setattr(Target, "build", lambda _, gain=gain: Weighted(gain))
        graphs.append(
            export_extractor(changed(settings, extractor__model=model).extractor, tmp_path)[0].graph
        )
    assert graphs[0] == graphs[1] and len(set(graphs)) == 3


def test_the_users_own_code_invalidates(runner, settings, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    own = {"extractor._target_": "my_parts.Zones", "segmenter.module.augment._target_": "my_parts.jitter"}
    settings = changed(settings, **own)
    source = f"from {ZoneStatistics.__module__} import *\nclass Zones(ZoneStatistics): ...\ndef jitter(): ..."
    keys = []
    for edit in ("", "", "# edited"):
        (tmp_path / "my_parts.py").write_text(source + edit)
        extractor, _ = export_extractor(settings.extractor, tmp_path)
        keys.append((extractor.graph, segmenter_key(settings, runner.data)))
    assert keys[0] == keys[1] and not set(keys[1]) & set(keys[2])


def test_films_and_masks_go_by_their_content(runner, phantoms, tmp_path, monkeypatch):
    folder = shutil.copytree(phantoms, tmp_path / "phantoms")
    settings = changed(
        runner.settings,
        data__training__csv=str(folder / "training.csv"),
        masks__source__images=str(folder / "images"),
        masks__source__masks=str(folder / "masks"),
    )
    keys = [segmenter_key(settings, prepare(settings))]
    assert keys == [segmenter_key(runner.settings, runner.data)]

    computed, read = [], store_module.extractor_inputs
    monkeypatch.setattr(store_module, "extractor_inputs", lambda *given: computed.append(1) or read(*given))
    before = Runner(settings).extracted
    assert not computed

    film = Path(before.films["file"][0])
    change_pixels(film, 200)
    keys.append(segmenter_key(settings, data := prepare(settings)))
    after = before.store.of(data.training, [SERVED])
    assert len(computed) == 1
    assert np.flatnonzero((after[0] != before.features[0]).any(1)).tolist() == [0]

    change_pixels(folder / "masks" / film.name, 0)
    keys.append(segmenter_key(settings, prepare(settings)))
    assert len(set(keys)) == 3


def test_features_in_a_gpus_batches_equal_those_of_single_films(runner, tmp_path, monkeypatch):
    single = runner.extracted
    cv2.imwrite(blank := str(tmp_path / "blank.png"), np.zeros((256, 256), np.uint8))
    films = single.films.head(7).copy()
    films.loc[2, ["file", "digest"]] = blank, sha256(Path(blank))
    expected = single.store.of(films, [SERVED, "mirrored"])

    sizes, call = [], graph.Graph.__call__
    monkeypatch.setitem(graph._BATCH, "CPUExecutionProvider", 4)
    monkeypatch.setattr(
        graph.Graph, "__call__", lambda self, **given: sizes.append(len(given["film"])) or call(self, **given)
    )
    store = runner.networks.store(tmp_path)
    np.testing.assert_allclose(store.of(films, [SERVED, "mirrored"]), expected, atol=1e-5)
    assert max(sizes) == 4 and np.isnan(expected).any(2).sum() == 2


def test_a_scorer_sweep_reuses_the_segmenter_and_the_features(new_project, monkeypatch):
    monkeypatch.delattr("mavidh.stages.segmenter._train")
    monkeypatch.delattr(store_module.FeatureStore, "_compute")
    assert "2 finished" in cli("fit", *new_project, "-m", "scorer=logistic,tree").out


def test_a_result_is_built_once_and_never_seen_half_made(tmp_path):
    folder, builds = tmp_path / "result", []

    def interrupted(partial):
        (partial / "half").touch()
        raise KeyboardInterrupt

    def build(partial):
        builds.append(folder.exists())
        (partial / "whole").touch()

    with pytest.raises(KeyboardInterrupt):
        build_once(folder, interrupted)
    with ThreadPoolExecutor(4) as pool:
        seen = list(pool.map(lambda _: [each.name for each in build_once(folder, build).iterdir()], range(4)))
    assert builds == [False] and seen == [["whole"]] * 4
