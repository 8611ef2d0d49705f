"""A passing fault is never cached, a damaged result is never used, and what is left out is named."""

import re
import shutil
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
import pytest
from harness import QUICK_EVALUATION, SMALL_DEMO, changed, cli

from mavidh.data.checks import survey
from mavidh.data.film_content import ChangedFileError, film_bytes
from mavidh.errors import MavidhError, Refusal
from mavidh.evaluation.tables import parse_table
from mavidh.inference.bundle import sha256
from mavidh.inference.lungs import LungFinder
from mavidh.stages import code, dvc, reference
from mavidh.stages.cache import build_once, hashes_of
from mavidh.stages.dvc_outputs import keep_cached, restore_cached
from mavidh.stages.prepare import prepare
from mavidh.stages.runner import Runner
from mavidh.stages.screen import train_screen
from mavidh.stages.segmenter import train_segmenter
from mavidh.stages.served_scores import read_films
from mavidh.tracking.runs import TRIAL, Run
from mavidh.tracking.store import client, experiment_id
from mavidh.training.severity.views import SERVED


@pytest.fixture
def runner(trained_project, demo_run, tmp_path, monkeypatch):
    """The demo's, in an empty store with a copy of its cache and its phantoms."""
    monkeypatch.chdir(trained_project)
    runner = Runner.of(demo_run)
    shutil.copytree("outputs", tmp_path / "outputs")
    monkeypatch.chdir(tmp_path)
    return runner


@pytest.fixture
def settings(runner):
    return runner.settings


@pytest.fixture
def extracted(runner):
    return runner.extracted


def spoil(file):
    content = bytearray(file.read_bytes())
    content[len(content) // 2] ^= 0xFF
    file.write_bytes(content)


FAULTS = {
    "away": Path.unlink,
    "half copied": lambda file: file.write_bytes(file.read_bytes()[:500]),
    "another picture": lambda file: cv2.imwrite(str(file), cv2.imread(str(file))[::-1]),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_passing_fault_stops_extraction_and_costs_no_finished_work(runner, extracted, fault, monkeypatch):
    store, films = runner.networks.store(Path("empty")), extracted.films.head(6)
    content = (file := Path(films["file"][5])).read_bytes()
    FAULTS[fault](file)
    with pytest.raises(ChangedFileError, match=file.name):
        store.of(films, [SERVED])

    file.write_bytes(content)
    looks, find = [], LungFinder.find
    monkeypatch.setattr(LungFinder, "find", lambda self, source: looks.append(source) or find(self, source))
    np.testing.assert_allclose(store.of(films, [SERVED])[0], extracted.features[0, :6], atol=1e-5)
    assert looks == [content]


def test_a_passing_fault_is_no_validation_refusal(runner, settings, pipeline):
    films = runner.data.validation.head(3)
    aside = Path(films["file"][1]).rename("aside")
    with pytest.raises(ChangedFileError, match=films["name"][1]):
        read_films(pipeline, films, settings.cache)
    aside.rename(films["file"][1])
    assert read_films(pipeline, films, settings.cache)["refusal"].isna().all()


def test_no_network_trains_on_a_film_or_mask_that_has_changed(settings):
    data, settings = prepare(settings), changed(settings, cache_dir="empty")
    film = next(data.masks.query("split == 'train'").itertuples())
    FAULTS["another picture"](mask := Path(settings.data.folder, "masks", film.name))
    with pytest.raises(ChangedFileError, match=f"masks/{mask.name} has changed"):
        film_bytes(film)
    for file in data.training["file"]:
        FAULTS["another picture"](Path(file))
    for train in (train_screen, train_segmenter):
        with pytest.raises(ChangedFileError):
            train(settings, data)


@pytest.mark.parametrize("reader", ["film", "mask"])
def test_prepare_forgets_a_read_error_that_has_passed(settings, reader, monkeypatch):
    settings = changed(settings, data__skip_unusable=True)
    name, module = "training-003-day00.png", survey if reader == "film" else Path
    function = {"film": "read_film", "mask": "read_bytes"}[reader]
    read = getattr(module, function)

    def failing(file, **options):
        if reader == "film" and file.endswith(name):
            raise Refusal("the file cannot be read: Input/output error")
        if str(file).endswith(f"masks/{name}"):
            raise OSError(5, "Input/output error")
        return read(file, **options)

    with monkeypatch.context() as patch:
        patch.setattr(module, function, failing)
        assert name in set(prepare(settings).dropped["name"])
        patch.delattr("mavidh.stages.prepare.prepare_data")  # a fault that lasts is cached
        assert name in set(prepare(settings).dropped["name"])
    assert prepare(settings).dropped.empty


def test_runs_and_trials_count_and_name_the_films_that_they_cannot_use(settings):
    folder, noise = Path(settings.data.folder), np.random.default_rng(0)
    for part in ("training", "validation"):
        rows = pd.read_csv(folder / f"{part}.csv")
        blobs = cv2.resize(
            noise.integers(0, 255, (12, 12), np.uint8), (256, 256), interpolation=cv2.INTER_CUBIC
        )
        cv2.imwrite(str(folder / f"no-chest-{part}.png"), blobs)
        rows.loc[len(rows)] = {**rows.iloc[0], "file": f"no-chest-{part}.png"}
        rows.loc[1, rows.columns.difference(["file", "patient"])] = np.nan
        rows.to_csv(folder / f"{part}.csv", index=False)

    for command in (("run", "register=false", *QUICK_EVALUATION), ("fit", "-m", "scorer=logistic,tree")):
        shown = cli(command[0], *SMALL_DEMO, *command[1:]).out
        assert re.search(r"left out of scorer: 1 film \(.+\): no-chest-training.png", shown)
        assert "left out of scorer: 1 film (neither labelled nor rated)" in shown
        if command[0] == "run":
            assert re.search(r"left out of evaluation: 1 film \(.+\): no-chest-validation.png", shown)
            assert "left out of evaluation: 1 film (not labelled)" in shown

    runs = [Run(each.info.run_id) for each in client().search_runs([experiment_id("mavidh-demo")])]
    (whole,) = (run for run in runs if run.has("report.html"))
    assert re.search(
        r"1 have neither a label nor a rating, and\s1 were refused", whole.read("report.html").decode()
    )
    trials = [run for run in runs if TRIAL in run.tags]
    assert len(trials) == 2
    for run in (whole, *trials):
        dropped = parse_table(run.read("data/dropped.csv")).set_index("name")
        assert len(dropped) == 2 and dropped["evidence"]["no-chest-training.png"]
        assert run.metrics["cv/refused"] == 1


@pytest.mark.parametrize(
    "damage",
    [
        lambda folder: spoil(folder / "deep/file"),
        lambda folder: (folder / "deep/file").unlink(),
        lambda folder: (folder / "stray.onnx").touch(),
        lambda folder: hashes_of(folder).write_text("{"),
    ],
)
def test_a_damaged_result_is_made_again_aloud(tmp_path, damage, capsys):
    builds = []

    def build(folder):
        builds.append(folder)
        (folder / "deep").mkdir()
        (folder / "deep/file").write_text("sound")

    damage(folder := build_once(tmp_path / "result", build))
    for _ in range(2):
        assert (build_once(folder, build) / "deep/file").read_text() == "sound"
    assert len(builds) == 2 and capsys.readouterr().err.count("is made again") == 1


def test_a_damaged_segmenter_is_never_registered(settings, monkeypatch):
    sound = train_segmenter(settings, prepare(settings))
    aside = shutil.copytree(sound.folder, "aside")
    spoil(sound.graph)
    monkeypatch.setattr(
        "mavidh.stages.segmenter._train",
        lambda settings, data, folder, *_, **__: shutil.copytree(aside, folder, dirs_exist_ok=True),
    )
    assert "segmenter.onnx is damaged" in cli("train-segmenter", *SMALL_DEMO).err
    registered = client().get_model_version("mavidh-demo-segmenter", "1")
    assert registered.tags["sha256"] == sha256(Path(aside, "segmenter.onnx"))


def test_a_cut_shard_is_computed_again(extracted, capsys):
    for shard in extracted.store.folder.glob(f"{SERVED}-*.npz"):
        FAULTS["half copied"](shard)
    again = extracted.store.of(extracted.films.head(3), [SERVED])[0]
    np.testing.assert_allclose(again, extracted.features[0, :3], atol=1e-5)
    assert "is damaged" in capsys.readouterr().err


def test_what_dvc_restores_is_verified(runner, settings, extracted, capsys):
    out, graph = Path("pipeline"), runner.networks.features.graph
    keep_cached(settings.cache, out / "features", graph.parent, extracted.store.folder)
    keep_cached(settings.cache, out / "segmenter", runner.segmenter.folder)
    for file in out.rglob("*.onnx"):
        spoil(file)
    settings = changed(settings, cache_dir="empty")
    restore_cached(settings.cache, out / "features")
    assert f"{graph.name} is damaged" in capsys.readouterr().err
    assert not list(Path("empty").rglob("*.onnx")) and list(Path("empty").rglob("*.npz"))
    with pytest.raises(MavidhError, match=r"segmenter\.onnx is damaged"):
        dvc.tracked_runner(settings, out)


def test_keys_cover_the_code_that_does_the_work_and_no_report():
    def covered(module):
        return {file.relative_to(code.PACKAGE).as_posix() for file in code.code_files(f"mavidh.{module}")}

    reader = {file.relative_to(code.PACKAGE).as_posix() for file in code.PACKAGE.glob("imaging/dicom/*.py")}
    for module in (
        "stages.segmenter",
        "stages.screen",
        "stages.reference",
        "training.severity.feature_store",
    ):
        assert covered(module) >= {"imaging/reader.py", *reader}
    segmenter = covered("stages.segmenter")
    assert segmenter >= {
        "data/mask_sets/files.py",
        "training/segmenter/augmentation.py",
        "training/export/network.py",
    }
    unrelated = {
        "evaluation/report/card.py",
        "evaluation/report/plotting.py",
        "training/severity/ridge_head.py",
    }
    assert all((code.PACKAGE / file).is_file() for file in unrelated) and not segmenter & unrelated


def test_the_controls_are_refitted_when_a_users_scorer_changes(settings, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    source = (
        "from sklearn.linear_model import LogisticRegression\ndef make(**_): return LogisticRegression()\n"
    )
    (tmp_path / "my_scorer.py").write_text(source)
    quick = (*QUICK_EVALUATION, "evaluation.controls=[silhouette]", "scorer._target_=my_scorer.make")
    run = re.search(r"run (\w{32})", cli("fit", *SMALL_DEMO, *quick).out)[1]
    counts = []
    for edit in ("", "", "# edited"):
        (tmp_path / "my_scorer.py").write_text(source + edit)
        cli("evaluate", run)
        counts.append(len(list(Path("outputs").rglob("silhouette.parquet"))))
    assert counts[0] == counts[1] == counts[2] - 1


def test_the_drift_reference_has_no_patient_of_the_segmenters(runner):
    masks = runner.data.masks
    learnt = set(masks.query("split != 'test'")["patient"])
    assert reference.segmenters_patients(runner.data, runner.segmenter) == learnt < set(masks["patient"])

    # A segmenter that was taken from a version is known by its pictures alone.
    without_masks = replace(runner.data, tables={"training": runner.data.training})
    assert reference.segmenters_patients(without_masks, runner.segmenter) == learnt
