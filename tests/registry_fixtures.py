"""Projects with registered versions, for the tests of the gate, the history, the server and drift."""

import contextlib
import shutil
import tarfile
from dataclasses import replace

import numpy as np
import pytest
from harness import CHECKOUT, QUICK_EVALUATION, SMALL_DEMO, cli

RECIPES = [
    [],
    ["preprocess.background=96", "preprocess.crop_size=192"],
    ["labels._target_=shuffled_labels.by_patient"],
    ["scorer=tree", "scorer.max_depth=1"],
]


@pytest.fixture(scope="session")
def four_versions(trained_project, tmp_path_factory):
    folder = tmp_path_factory.mktemp("versions")
    with contextlib.chdir(folder), pytest.MonkeyPatch.context() as patch:
        # Drawing is most of such a run's time, and the gate reads no plot.
        patch.setattr("matplotlib.figure.Figure.savefig", lambda _, path, **options: path.touch())
        for recipe in RECIPES:
            cli("run", *SMALL_DEMO, f"cache_dir={trained_project / 'outputs'}", *QUICK_EVALUATION, *recipe)
    return folder


@pytest.fixture
def registry(four_versions, tmp_path, monkeypatch):
    """A project with no champion. Versions: 1 good, 2 preprocessed otherwise, 3 shuffled labels, 4 worse."""
    monkeypatch.chdir(shutil.copytree(four_versions, tmp_path / "project"))
    return tmp_path / "project"


@pytest.fixture
def crown(registry):
    """Makes versions the champion in turn, without the seconds that the gate takes."""
    from mavidh.registry.history import PROMOTED, History

    def move(*versions):
        for version in versions:
            History.read("mavidh-demo").move(PROMOTED, str(version), "")

    return move


@pytest.fixture
def damage(registry):
    from mavidh.serving.locate import bundle_in, model_folder

    def cut_short(version):
        with model_folder(f"models:/mavidh-demo/{version}") as folder:
            assert folder.is_relative_to(registry)
            graph = bundle_in(folder) / "scorer.onnx"
            graph.write_bytes(graph.read_bytes()[:-1])

    return cut_short


@pytest.fixture(scope="session")
def write_bundle(tmp_path_factory):
    """Writes a working bundle for a task with no training, from a released one that rates Brixia and extent.

    The task is `binary`, `brixia`, or `severity`, whose classes are read off the extent.
    """
    from mavidh.inference.bundle import FINDINGS, open_bundle, seal
    from mavidh.inference.known_answer import record_answer
    from mavidh.inference.pipeline import Pipeline
    from mavidh.tasks.scale import built_in_scales
    from mavidh.tasks.task import Task

    store = tmp_path_factory.mktemp("released")
    with tarfile.open(CHECKOUT / "tests/released/store-1.tar.xz") as archive:
        archive.extractall(store, filter="data")
    source = next(store.glob("mlruns/*/bf89297656*/artifacts/bundle"))

    def write(folder, task, run_id=""):
        shutil.copytree(source, folder)
        manifest = replace(open_bundle(source), lineage={"run": run_id})
        if scale := built_in_scales().get(task):
            (folder / "scorer.onnx").unlink()
            manifest = replace(manifest, task=Task(scale), threshold=None)
        if task == "severity":
            extent, arrays = [manifest.findings.index("extent")], np.load(source / FINDINGS)
            quarter = {name: arrays[name][..., extent] / 4 for name in ("weights", "bias", "highest")}
            np.savez(folder / FINDINGS, **quarter)
            manifest = replace(manifest, findings=[task], scales=[scale])
        record_answer(Pipeline(folder, draft=manifest), folder)
        seal(folder, manifest)
        return folder

    return write
