"""What the store keeps, and what `mavidh clean` takes."""

import contextlib
import json
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest
from harness import QUICK_EVALUATION, RELEASED_STORE, SMALL_DEMO, cli, environment, run_of, running

import mavidh
from mavidh.registry import promotion
from mavidh.registry.model_names import model_names
from mavidh.registry.versions import find_version
from mavidh.stages.cache import build_once
from mavidh.tracking.runs import PARENT, SWEEP, Run
from mavidh.tracking.shared_graphs import share_graphs
from mavidh.tracking.store import client, experiment_id

NAME = "mavidh-demo"
SPARE = "evaluate/" + "a" * 20
SWEEP_RUN, TRIAL = "427a869e66244e229e2a95f7dbd2a077", "e543e24dba714110b23fff6329c601ec"


@pytest.fixture
def quick_gate(monkeypatch):
    monkeypatch.setattr(promotion, "load_alone", lambda *_: "")


@pytest.fixture
def released(tmp_path, monkeypatch):
    """Two versions, a sweep that none needs, and one spare entry in the cache."""
    with tarfile.open(RELEASED_STORE) as archive:
        archive.extractall(tmp_path, filter="data")
    monkeypatch.chdir(tmp_path)
    entry(SPARE)


@pytest.fixture(scope="module")
def worked_in(trained_project, phantoms, tmp_path_factory):
    """A project with its own cache: a version with added evidence, and a fit that was not registered."""
    folder = tmp_path_factory.mktemp("worked")
    left_by_other_tests = shutil.ignore_patterns("*.partial", "sweeps", "processes")
    shutil.copytree(trained_project / "outputs", folder / "outputs", ignore=left_by_other_tests)
    with contextlib.chdir(folder):
        spare = run_of(cli("fit", *SMALL_DEMO, "scorer=tree"))
        made = run_of(cli("fit", *SMALL_DEMO, *QUICK_EVALUATION, "evaluation.steadiness=1"))
        advice = cli("register", made.id).out
        cli("evaluate", made.id)
        evidence = run_of(cli("evaluate", 1, "--cohort", f"ward={phantoms / 'validation.csv'}"))
    return folder, spare, made, evidence, advice


@pytest.fixture
def runs(worked_in, tmp_path, monkeypatch):
    """In a copy of that project: the spare run, the version's, and that of its evidence."""
    monkeypatch.chdir(shutil.copytree(worked_in[0], tmp_path / "project"))
    return worked_in[1:4]


def entry(name):
    return build_once(Path("outputs", name).absolute(), lambda folder: (folder / "a.npy").write_text("a"))


def stage(run_id):
    return client().get_run(run_id).info.lifecycle_stage if Run.find(run_id) else "purged"


def inodes(folder, name):
    return [path.stat().st_ino for path in Path(folder, "mlruns").rglob(name)]


def test_a_version_with_no_evaluation_is_told_to_get_one_first(worked_in):
    _, _, made, _, advice = worked_in
    assert f"champion: mavidh evaluate {made.id} && mavidh promote 1 --model {NAME}" in advice


def test_runs_and_versions_share_one_copy_of_each_graph(worked_in):
    for name in ("segmenter.onnx", "screen.onnx", "extractor.onnx"):
        assert len(found := inodes(worked_in[0], name)) == 3 and len(set(found)) == 1


def test_a_damaged_graph_is_never_shared(runs):
    damaged, *sound = sorted(Path("mlruns").rglob("screen.onnx"))
    damaged.write_bytes(bytes(size := damaged.stat().st_size))
    assert share_graphs() > size
    assert sound[0].samefile(sound[1]) and not sound[0].samefile(damaged)


def test_looking_changes_nothing(runs):
    spare, made, evidence = runs
    before = {path: path.stat().st_ino for path in Path().glob("[mo]*/**/*")}
    shown = cli("clean").out
    assert spare.id in shown and made.id not in shown and evidence.id not in shown and "would free" in shown
    assert {path: path.stat().st_ino for path in Path().glob("[mo]*/**/*")} == before
    assert stage(spare.id) == "active"


def test_after_purging_the_version_is_whole_and_nothing_is_trained_again(
    runs, films, quick_gate, monkeypatch
):
    spare, made, evidence = runs
    score, gate = mavidh.load(f"models:/{NAME}/1").score(films[1]).score, ("gate.ward/auroc.min=0.6",)
    cli("clean", "--purge")
    assert [stage(run.id) for run in (spare, made, evidence)] == ["purged", "active", "active"]
    assert not [*Path("mlruns").glob(f"*/{spare.id}/artifacts/*"), *Path("outputs/evaluate").glob("*/")]
    assert len(set(inodes(".", "segmenter.onnx"))) == 1
    assert "Spare cache entries: 0 (0.0 MB). Spare runs: 0." in cli("clean").out

    assert "is now the champion" in cli("promote", *gate).out
    assert mavidh.load(NAME).score(films[1]).score == score
    for trainer in ("mavidh.stages.segmenter._train", "mavidh.training.screen.fit.fit_screen"):
        monkeypatch.setattr(trainer, lambda *_, **__: pytest.fail("it was trained again"))
    assert run_of(cli("fit", *SMALL_DEMO)).metrics["cv/auroc"] == pytest.approx(made.metrics["cv/auroc"])


def test_a_version_is_gated_as_before_after_mlflow_gc_took_its_runs(runs, quick_gate):
    _, made, evidence = runs
    gate = ("promote", "--dry-run", "gate.ward/auroc.min=0.6")
    before = cli(*gate).out
    for run in (made, evidence):
        client().delete_run(run.id)
    variables = environment(MLFLOW_TRACKING_URI="sqlite:///mlflow.db")
    subprocess.run(["mlflow", "gc"], env=variables, check=True, capture_output=True)
    assert stage(made.id) == stage(evidence.id) == "purged"

    after = cli(*gate)
    assert after.out == before and "is restored" in after.err
    restored = find_version(NAME, "1").tags["restored_run"]
    assert not cli("models").err and restored not in cli("clean").out


def test_removed_runs_can_be_restored_and_needed_ones_leave_the_bin(released):
    needed = find_version(NAME, "1").run_id
    client().delete_run(needed)
    assert "takes out of the bin" in cli("clean", "--remove").out
    assert [stage(run_id) for run_id in (needed, SWEEP_RUN, TRIAL)] == ["active", "deleted", "deleted"]
    assert not list(Path("outputs/evaluate").iterdir())
    client().restore_run(SWEEP_RUN)
    assert "winner" in cli("leaderboard").out


def test_a_sweep_stays_whole_with_a_trial_that_is_registered(released):
    client().create_model_version(NAME, f"runs:/{TRIAL}/bundle", TRIAL)
    assert "Spare runs: 0." in cli("clean").out


@pytest.mark.parametrize("artifact", ["notes.txt", "reviewed/scores.csv"])
def test_what_mavidh_did_not_write_stays(released, tmp_path, artifact):
    theirs = client().create_run(experiment_id(NAME)).info.run_id
    client().set_terminated(theirs)
    client().log_text(TRIAL, "mine", artifact)
    files = [entry("evaluate/" + "b" * 20) / "notes.txt", Path("outputs/features/mine/a.npy")]
    files += [Path("outputs/phantoms/0-1-1/a.png"), Path("outputs/scores.csv"), Path("elsewhere/a.npy")]
    for file in files:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text("mine")
    shutil.rmtree(linked := entry("lungs/" + "c" * 20))
    linked.symlink_to(tmp_path / "elsewhere")

    assert f"{TRIAL} stays in MLflow's bin" in cli("clean", "--purge", "--unfinished").out
    assert all(file.exists() for file in files) and not Path("outputs", SPARE).exists()
    assert Run(TRIAL).read(artifact) == b"mine"
    assert (stage(theirs), stage(SWEEP_RUN)) == ("active", "purged")


@pytest.mark.parametrize("work", ["training", "sweep"])
def test_interrupted_work_keeps_its_runs_and_the_cache_until_it_is_given_up(released, work):
    run = Run.create(NAME, None, config={}, tags={SWEEP: "mavidh fit -m"} if work == "sweep" else {})
    run.end("KILLED", "Interrupted.")
    child = Run.create(NAME, None, config={}, tags={PARENT: run.id})
    client().set_terminated(child.id)
    saved = {"training": f"segmenter/{'d' * 20}.partial/last.ckpt", "sweep": f"sweeps/{run.id}/study.log"}
    (file := Path("outputs", saved[work])).parent.mkdir(parents=True)
    file.write_text("state")

    assert "so that these can resume" in cli("clean", "--purge").out
    assert file.exists() and Path("outputs", SPARE).exists() and stage(run.id) == stage(child.id) == "active"
    cli("clean", "--purge", "--unfinished")
    assert not (file.exists() or Path("outputs", SPARE).exists())
    assert stage(run.id) == stage(child.id) == "purged"


def test_a_running_run_stays_and_one_whose_process_was_killed_can_be_given_up(released):
    alive, killed = (Run.create(NAME, None, config={}, tags={}) for _ in range(2))
    killed.set_tags({"mavidh.process": "gone"})
    Path("outputs/processes/gone").touch()
    assert killed.id not in cli("clean").out
    assert killed.id in (shown := cli("clean", "--unfinished").out) and alive.id not in shown


def test_nothing_is_removed_while_another_process_uses_the_cache(released):
    script = (
        "import pathlib; from mavidh.stages.cache import build_once;"
        f" build_once(pathlib.Path('outputs/{SPARE}'), print); print('using', flush=True); input()"
    )
    with running(sys.executable, "-c", script, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as job:
        assert job.stdout.readline() == b"using\n"
        assert "1 mavidh process is using" in cli("clean", "--remove", status=2).err
        assert Path("outputs", SPARE).exists() and stage(TRIAL) == "active"
        job.communicate(b"\n")
    cli("clean", "--remove")
    assert not Path("outputs", SPARE).exists()


def test_newer_things_and_other_peoples_runs_on_a_shared_store_stay(released, tmp_path, monkeypatch):
    assert "Spare cache entries: 0 (0.0 MB). Spare runs: 0." in cli("clean", "--older-than", 1e5).out
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{tmp_path}/mlflow.db")
    (tmp_path / "clone").mkdir()
    (tmp_path / "clone/dvc.yaml").touch()
    monkeypatch.chdir("clone")
    new, old = (Run.create(NAME, None, config={}, tags={}) for _ in range(2))
    client().set_terminated(new.id)
    client().set_terminated(old.id, end_time=1000)
    assert old.id in (shown := cli("clean").out) and "Spare runs: 1." in shown


def test_cleaning_with_no_store_is_an_error(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert "nothing says what the versions need" in cli("clean", "--remove", status=2).err
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("source", ["logged model", "bundle"])
def test_a_model_that_was_registered_by_hand_is_listed_and_promoted(released, source, request):
    version = find_version(NAME, "1")
    sources = {
        "logged model": (version.source,),
        "bundle": (f"runs:/{version.run_id}/bundle", version.run_id),
    }
    if source == "logged model":
        request.getfixturevalue("quick_gate")
    theirs = client().create_run(experiment_id(NAME))
    for name, made in {
        "ours": sources[source],
        "churn": (theirs.info.artifact_uri, theirs.info.run_id),
    }.items():
        client().create_registered_model(name)
        client().create_model_version(name, *made)
    assert model_names() == [NAME, "ours"]
    (listed,) = json.loads(cli("models", "--model", "ours", "--format", "json").out)
    assert listed["validation"] == pytest.approx(0.966, abs=1e-3)
    assert "is now the champion" in cli("promote", 1, "--model", "ours").out
    assert mavidh.load("ours").manifest.lineage["run"] == version.run_id
