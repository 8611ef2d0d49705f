"""A model's way from one site's store to another's."""

import contextlib
import io
import json
import re
import shutil
import tarfile
import zipfile
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest
from harness import QUICK_EVALUATION, RELEASED_STORE, cli, run_of

import mavidh
from mavidh.inference.bundle import open_bundle, seal
from mavidh.registry import promotion
from mavidh.registry.anonymous import HIDDEN, anonymous_card, local_paths, without_paths
from mavidh.registry.checks import own_checks
from mavidh.registry.evidence import Evidence, added_evidence
from mavidh.registry.gate import Gate
from mavidh.registry.versions import find_version
from mavidh.serving.archive import unpacked, write_archive
from mavidh.tracking.runs import Run
from mavidh.tracking.store import client

NAME = "mavidh-demo"


@pytest.fixture(autouse=True)
def _quick_gate(monkeypatch):
    """Both take seconds. `test_package.py` runs the whole gate on an imported version."""
    monkeypatch.setattr(promotion, "load_alone", lambda *_: "")
    monkeypatch.setattr(promotion, "_latency", lambda *_: [])


@pytest.fixture(scope="module")
def origin(trained_project, phantoms, tmp_path_factory):
    """A copy of the demo's store, in which version 1 was also evaluated on a ward, and then exported."""
    folder = tmp_path_factory.mktemp("origin")
    shutil.copy(trained_project / "mlflow.db", folder)
    shutil.copytree(trained_project / "mlruns", folder / "mlruns")
    ward = pd.read_csv(phantoms / "validation.csv", dtype=str)
    files = [str(phantoms / file) for file in ward["file"]]
    ward = ward.assign(file=files, patient="MRN-" + ward["patient"], lab_crp="71.25", mrale="see MRN-770")
    ward.to_csv(folder / "ward.csv", index=False)
    with contextlib.chdir(folder):
        for cohort in added_evidence(find_version(NAME, "1")):  # by other tests
            client().delete_model_version_tag(NAME, "1", f"evidence.{cohort}")
        cli("evaluate", f"{NAME}/1", "--cohort", "ward.csv", "--cache-dir", trained_project / "outputs")
        cli("export", f"{NAME}/1", "model.zip")
    return folder


@pytest.fixture(scope="module")
def arrived(origin, tmp_path_factory):
    with contextlib.chdir(folder := tmp_path_factory.mktemp("arrived")):
        assert f"Registered {NAME} version 1" in cli("import", origin / "model.zip").out
    return folder


@pytest.fixture
def site(arrived, tmp_path, monkeypatch):
    """A store that has only the imported version."""
    monkeypatch.chdir(shutil.copytree(arrived, tmp_path / "site"))


def gate_table(*settings):
    return cli("promote", 1, "--model", NAME, "--dry-run", *settings, status=(0, 1)).out


def repacked(file, change, to):
    with unpacked(file, "") as folder:
        (folder / "contents.json").unlink()
        change(folder)
        write_archive(folder, Path(to))
    return to


def test_the_file_names_no_patient_film_or_path_and_shows_no_film(origin, trained_project, phantoms):
    with zipfile.ZipFile(origin / "model.zip") as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
    assert {name for name in files if not name.startswith("bundle/")} == {
        *("contents.json", "record.json", "report.html", "cv/out_of_fold.csv", "validation/scores.csv"),
        *("ward/report.html", "ward/scores.csv"),
    }
    tables = pd.concat(pd.read_csv(phantoms / f"{role}.csv") for role in ("training", "validation"))
    private = {*tables["patient"], *(Path(file).stem for file in tables["file"]), "MRN-"}
    private |= {str(trained_project.parent), "data:image/jpeg", 'class="timeline"'}
    assert not [
        (name, word) for name, content in files.items() for word in private if word.encode() in content
    ]
    ward = pd.read_csv(io.BytesIO(files["ward/scores.csv"]))
    assert not {"day", "sex", "row", "lab_crp", "signature"} & set(ward)
    assert ward["icu_release"].abs().max() <= 2

    with contextlib.chdir(origin):
        card = Run(find_version(NAME, "1").run_id).read("report.html").decode()
    shared = files["report.html"].decode()
    assert "data:image/jpeg" in card and "<h2>Timelines" in card and "Timelines" not in shared
    assert shared.count("data:image/png") == card.count("data:image/png") and "<h2>Limits</h2>" in shared


def test_the_gate_finds_the_same_figures_at_both_sites(origin, site):
    settings = ("gate=strict", "gate.ward/auroc.min=0.6", "gate.ward/brixia/mae.max=9")
    with contextlib.chdir(origin):
        before = gate_table(*settings)
    assert "pass  ward/brixia/mae" in before and gate_table(*settings) == before


def test_an_imported_version_is_promoted_scores_as_before_and_is_imported_once(origin, site, pipeline, films):
    assert "is now the champion" in cli("promote").out
    assert mavidh.load(NAME).score(films[1]).score == pipeline.score(films[1]).score
    assert "version 1 already" in cli("import", origin / "model.zip").out
    assert "mavidh import model.zip" in cli("rerun", 1, status=2).err


def test_an_imported_version_gains_evidence_is_built_on_and_travels_on(site, trained_project, phantoms):
    cache, table = trained_project / "outputs", phantoms / "validation.csv"
    added = cli("evaluate", 1, "--cohort", f"ours={table}", "--cache-dir", cache).out
    assert f"Added to the evidence of models:/{NAME}/1: ours" in added
    assert "ours/scores.csv" in (listed := cli("export", 1, "again.zip").out) and "ward/report.html" in listed

    tables = (f"data.training.csv={phantoms / 'training.csv'}", f"data.validation.csv={table}")
    quick = ("cv.folds=3", "cv.repeats=1", f"cache_dir={cache}", *QUICK_EVALUATION)
    for model in ("1", "again.zip"):
        run = run_of(cli("fit", "data=table", *tables, "task=extent", f"start_from={model}", *quick))
        assert run.metrics["cv/extent_pearson"] > 0.7


def test_a_file_is_scored_with_no_store(origin, pipeline, films, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(origin / "model.zip", "model.zip")
    row = pd.read_csv(io.StringIO(cli("score", films[1], "--model", "model.zip").out)).iloc[0]
    assert row["score"] == pytest.approx(pipeline.score(films[1]).score, abs=1e-6)
    assert row["model"] == mavidh.load(Path("model.zip")).label == f"bundle/{pipeline.manifest.checksum[:12]}"
    assert [path.name for path in tmp_path.iterdir()] == ["model.zip"]


def test_a_patient_who_is_in_both_cohorts_is_still_a_leak(origin, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(origin, tmp_path / "copy"))
    run_id = find_version(NAME, "1").run_id
    (table,) = Path("mlruns").glob(f"*/{run_id}/artifacts/validation/scores.csv")
    films = pd.read_csv(table, dtype=str)
    films.loc[0, "patient"] = pd.read_csv(table.parents[1] / "cv/out_of_fold.csv")["patient"][0]
    films.to_csv(table, index=False)
    cli("export", f"{NAME}/1", "leaky.zip")
    cli("import", "leaky.zip", "--name", "leaky")
    (leak,) = own_checks(Evidence.of(Run(find_version("leaky", "1").run_id)), Gate("binary"))
    assert not leak.passed and leak.found.startswith("1 validation films")


def test_what_a_file_says_never_becomes_settings_or_a_script(origin, site):
    def tamper(folder):
        record = json.loads((folder / "record.json").read_bytes())
        loader = {"_target_": "os.mkdir", "path": "ran"}
        record |= {"labels": loader, "data": {"validation": loader}}
        record["tags"] |= {"mavidh.segmenter_run": "0" * 32, "mlflow.user": "someone else"}
        (folder / "record.json").write_text(json.dumps(record))
        (folder / "report.html").write_text("<script>alert(1)</script>")

    cli("import", repacked(origin / "model.zip", tamper, "tampered.zip"))
    cli("promote", 2, "--dry-run")
    run = Run(find_version(NAME, "2").run_id)
    for command in ("rerun", "evaluate"):
        assert "no settings to repeat" in cli(command, run.id, status=2).err
    assert not Path("ran").exists()
    assert "mavidh.segmenter_run" not in run.tags and run.tags["mlflow.user"] != "someone else"
    card = run.read("report.html")
    assert card.index(b"default-src 'none'") < card.index(b"<script>")


@pytest.mark.parametrize("name", ["record.json", "validation/scores.csv"])
def test_damaged_evidence_leaves_nothing_in_the_store(origin, site, name):
    file = repacked(origin / "model.zip", lambda folder: (folder / name).write_text("[]"), "bad.zip")
    assert f"{name} is damaged" in cli("import", file, "--name", "other", status=2).err
    assert client().get_experiment_by_name("other") is None


def test_a_file_without_tables_serves_and_says_what_the_gate_lacks(site):
    assert ".csv" not in cli("export", 1, "bare.zip", "--no-tables").out
    cli("import", "bare.zip")
    assert "mavidh calibrate" in cli("promote", 2, status=1).out


def test_mistakes_are_named_and_no_file_is_replaced(origin, site):
    Path("mine.zip").write_text("mine")
    assert "--overwrite" in cli("export", 1, "mine.zip", status=2).err
    assert Path("mine.zip").read_text() == "mine"
    assert "must end in .zip" in cli("export", 1, "model.tar", status=2).err
    assert "no version or alias" in cli("export", 9, "new.zip", status=2).err
    assert "There is no file absent.zip" in cli("import", "absent.zip", status=2).err
    assert "no FILE.zip" in cli("import", NAME, status=2).err
    assert "another --name" in cli("import", origin / "model.zip", "--name", "a-history", status=2).err
    assert not Path("new.zip").exists()


def test_a_path_in_the_lineage_of_a_folder_stays_behind(write_bundle, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    bundle = write_bundle(tmp_path / "bundle", "binary")
    labels = {"_target_": "ours.labels", "outcomes": "/home/Ann Lee/outcomes.csv"}
    seal(bundle, replace(open_bundle(bundle), lineage={"run": "", "labels": labels}))
    (bundle / "notes.json").write_text("not the model's")
    assert "no evidence" in cli("export", bundle, "model.zip").out
    assert mavidh.load("model.zip").manifest.lineage["labels"] == labels | {"outcomes": HIDDEN}
    assert not Path("mlflow.db").exists()


def test_paths_are_hidden_and_other_slashes_are_not():
    settings = {
        "extractor": {"weights": "/home/Ann Lee/w.pt"},
        "data": {"csv": "ward 7/a.csv", "dir": "data"},
    }
    card = anonymous_card(
        b"<code>weights=/home/Ann Lee/w.pt csv=ward 7/a.csv x=~/b y=C:\\Users\\c</code><img src='film.jpg'>",
        local_paths(settings),
    )
    assert card == f"<code>weights={HIDDEN} csv={HIDDEN} x={HIDDEN} y={HIDDEN}</code>"
    kept = "data/dropped.csv of mavidh/3, 3 / 4, n/a, https://example.org/a"
    assert without_paths(kept, local_paths(settings)) == kept


def test_a_released_version_travels_whole(tmp_path, monkeypatch):
    with tarfile.open(RELEASED_STORE) as archive:
        archive.extractall(released := tmp_path / "released", filter="data")
    with contextlib.chdir(released):
        cli("export", 2, tmp_path / "model.zip")
        before = re.findall("^pass .*", cli("promote", 2, "--dry-run").out, re.MULTILINE)
    monkeypatch.chdir(tmp_path)
    cli("import", "model.zip")
    after = cli("promote").out
    assert re.findall("^pass .*", after, re.MULTILINE) == before and "it came with no such figure" in after
    scores = [answer.score for answer in mavidh.load(NAME).score_many(released / "films")]
    assert scores == pytest.approx(pd.read_csv(released / "scores-2.csv")["score"], abs=0.02)
