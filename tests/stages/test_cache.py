"""Nothing is computed twice, and nothing outlives what it was computed from."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import numpy as np
import pytest
import torch
from harness import cli
from omegaconf import OmegaConf

from mavidh.inference import graph
from mavidh.inference.bundle import sha256
from mavidh.stages.cache import build_once
from mavidh.stages.extract import export_extractor, extract, feature_store
from mavidh.stages.fit import recipe_key
from mavidh.stages.prepare import prepare
from mavidh.stages.screen import finder_folder
from mavidh.stages.segmenter import segmenter_key, train_segmenter
from mavidh.tracking.runs import flatten
from mavidh.training.extractors.zones import ZoneStatistics
from mavidh.training.severity import feature_store as store_module
from mavidh.training.severity.views import SERVED


@pytest.fixture
def cfg(project, demo_run):
    return OmegaConf.create(demo_run.config())


@pytest.fixture
def own_films(cfg, tmp_path):
    """A config whose training cohort and masks are copies."""
    folder = shutil.copytree(cfg.data.folder, tmp_path / "phantoms")
    cfg.data.training.csv = str(folder / "training.csv")
    cfg.masks.source.update(images=str(folder / "images"), masks=str(folder / "masks"))
    return cfg


def each_changed(cfg, *groups):
    """Copies of `cfg`, each with another of the groups' numbers and switches changed."""
    for key in flatten({group: OmegaConf.to_container(cfg)[group] for group in groups}):
        if isinstance(value := OmegaConf.select(cfg, key), int | float):
            OmegaConf.update(other := cfg.copy(), key, not value if isinstance(value, bool) else value + 1)
            yield other


def all_differ(keys):
    return len(set(keys)) == len(keys) > 10


def change_pixels(file, level):
    pixels = cv2.imread(str(file), cv2.IMREAD_GRAYSCALE)
    pixels[100:120, 60:80] = level if pixels[110, 70] != level else 255 - level
    cv2.imwrite(str(file), pixels)


def test_each_setting_invalidates_what_depends_on_it(cfg):
    data, (extractor, layout) = prepare(cfg), export_extractor(cfg)
    segmenter = train_segmenter(cfg, data).folder
    configs = [cfg, *each_changed(cfg, "segmenter", "trainer", "seed")]
    assert all_differ([segmenter_key(each, data) for each in configs])

    finder = finder_folder(cfg, data, segmenter)
    configs = [cfg, *each_changed(cfg, "preprocess")]
    assert all_differ([feature_store(each, finder, extractor, layout).folder for each in configs])

    configs = [cfg, *each_changed(cfg, "screen", "findings", "scorer", "cv", "int8")]
    assert all_differ([recipe_key(each, data, extractor) for each in configs])

    other = OmegaConf.merge(cfg, {"split": {"seed": 1}})
    assert segmenter_key(other, prepare(other)) != segmenter_key(cfg, data)
    harmless = OmegaConf.merge(cfg, {"loader_workers": 2, "run_name": "other", "register": False})
    assert segmenter_key(harmless, data) == segmenter_key(cfg, data)
    assert recipe_key(harmless, data, extractor) == recipe_key(cfg, data, extractor)


def test_weights_invalidate_the_features(cfg, tmp_path, monkeypatch):
    data, (extractor, layout) = prepare(cfg), export_extractor(cfg)
    finder = shutil.copytree(finder_folder(cfg, data, train_segmenter(cfg, data).folder), tmp_path / "finder")
    extractor = Path(shutil.copy(extractor, tmp_path))
    folders = [feature_store(cfg, finder, extractor, layout).folder]
    for file in (*finder.iterdir(), extractor):  # the segmenter, the screen and its limits
        file.write_bytes(file.read_bytes() + b"\0")
        folders.append(feature_store(cfg, finder, extractor, layout).folder)
    assert len(set(folders)) == len(folders) > 3

    class Weighted(ZoneStatistics):
        def __init__(self, gain):
            super().__init__(size=cfg.extractor.size)
            self.register_buffer("gain", torch.tensor(gain))

    cfg.cache_dir, graphs = str(tmp_path), []
    for gain, model in [(1.0, "a"), (1.0, "a"), (2.0, "a"), (1.0, "b")]:
        monkeypatch.setattr("mavidh.stages.extract.build", lambda _, gain=gain: Weighted(gain))
        cfg.extractor.model = model
        graphs.append(export_extractor(cfg)[0])
    assert graphs[0] == graphs[1] and len(set(graphs)) == 3


def test_the_users_own_code_invalidates(cfg, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    data, cfg.cache_dir = prepare(cfg), str(tmp_path)
    cfg.extractor._target_, cfg.segmenter.module.augment._target_ = "my_parts.Zones", "my_parts.jitter"
    source = f"from {ZoneStatistics.__module__} import *\nclass Zones(ZoneStatistics): ...\ndef jitter(): ..."
    keys = []
    for edit in ("", "", "# edited"):
        (tmp_path / "my_parts.py").write_text(source + edit)
        keys.append((export_extractor(cfg)[0], segmenter_key(cfg, data)))
    assert keys[0] == keys[1] and not set(keys[1]) & set(keys[2])


def test_films_and_masks_go_by_their_content(own_films, demo_run, monkeypatch):
    cfg, original = own_films, OmegaConf.create(demo_run.config())
    data = prepare(cfg)
    keys = [segmenter_key(cfg, data)]
    assert keys == [segmenter_key(original, prepare(original))]

    computed, read = [], store_module.extractor_inputs
    monkeypatch.setattr(store_module, "extractor_inputs", lambda *given: computed.append(1) or read(*given))
    before = extract(cfg, data, train_segmenter(cfg, data).folder)
    assert not computed

    film = Path(before.films["file"][0])
    change_pixels(film, 200)
    keys.append(segmenter_key(cfg, data := prepare(cfg)))
    after = before.store.of(data.training, [SERVED])
    assert len(computed) == 1
    assert np.flatnonzero((after[0] != before.features[0]).any(1)).tolist() == [0]

    change_pixels(Path(cfg.masks.source.masks, film.name), 0)
    keys.append(segmenter_key(cfg, prepare(cfg)))
    assert len(set(keys)) == 3


def test_features_in_a_gpus_batches_equal_those_of_single_films(cfg, tmp_path, monkeypatch):
    data = prepare(cfg)
    single = extract(cfg, data, train_segmenter(cfg, data).folder)
    cv2.imwrite(blank := str(tmp_path / "blank.png"), np.zeros((256, 256), np.uint8))
    films = single.films.head(7).copy()
    films.loc[2, ["file", "digest"]] = blank, sha256(Path(blank))
    expected = single.store.of(films, [SERVED, "mirrored"])

    sizes, call = [], graph.Graph.__call__
    monkeypatch.setitem(graph._BATCH, "CPUExecutionProvider", 4)
    monkeypatch.setattr(
        graph.Graph, "__call__", lambda self, **given: sizes.append(len(given["film"])) or call(self, **given)
    )
    cfg.cache_dir = str(tmp_path)
    store = feature_store(cfg, single.finder, single.graph, single.layout)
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
