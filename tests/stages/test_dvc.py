"""Real DVC, in a repository of its own: `dvc exp` writes git refs."""

import contextlib
import json
import re
import shutil
import subprocess
from pathlib import Path

import pandas as pd
import pytest
import yaml
from harness import cli, copy_checkout, environment

from mavidh.inference.bundle import sha256
from mavidh.tracking.store import client

pytestmark = pytest.mark.slow

STAGES = ["prepare", "train-segmenter", "extract", "fit", "evaluate"]


def sh(*command):
    author = {f"GIT_{who}_{what}": "test" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")}
    variables = environment(DVC_SITE_CACHE_DIR=str(Path.cwd().parent / "site"), COLUMNS="400", **author)
    done = subprocess.run(command, env=variables, capture_output=True, text=True, timeout=1200)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def stages_run(*arguments):
    return re.findall(r"Running stage '(.+)'", sh("dvc", *arguments))


def commit():
    sh("git", "add", "--all")
    sh("git", "commit", "-qm", "Record")


def runs(experiment="mavidh-demo"):
    """Newest first."""
    return client().search_runs([client().get_experiment_by_name(experiment).experiment_id])


def locked_hashes():
    stages = yaml.safe_load(Path("dvc.lock").read_text())["stages"].values()
    outs = {Path(out["path"]).name: out["md5"] for stage in stages for out in stage["outs"]}
    return {f"dvc.{name.removesuffix('.yaml')}": md5 for name, md5 in outs.items()}


@pytest.fixture(scope="module")
def origin(tmp_path_factory, trained_project):
    """A fresh checkout, set to the small demo, after `dvc repro`, a commit and `dvc push`."""
    folder = tmp_path_factory.mktemp("dvc") / "origin"
    copy_checkout(folder)
    shutil.copytree(trained_project / "outputs", folder / "outputs")  # spares the training
    with contextlib.chdir(folder):
        sh("git", "init", "-q")
        sh("dvc", "remote", "add", "--default", "shared", str(folder.with_name("remote")))
        commit()
        assert stages_run("repro") == STAGES
        assert sh("git", "status", "--porcelain").split()[1::2] == ["dvc.lock", "params.yaml", "pipeline/"]
        commit()
        sh("dvc", "push")
    return folder


@pytest.fixture
def checkout(origin, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(origin, tmp_path / "checkout"))


def test_runs_name_their_hashes_and_register_nothing(checkout):
    (run,), (segmenter,), hashes = runs(), runs("mavidh-demo-segmenter"), locked_hashes()
    for name in ("data", "segmenter", "features", "model", "validation"):
        assert run.data.tags[f"dvc.{name}"] == hashes[f"dvc.{name}"]
    assert segmenter.data.tags["dvc.segmenter"] == hashes["dvc.segmenter"]
    shown = json.loads(Path("pipeline/evaluate.json").read_text())
    assert shown["validation/auroc"] == run.data.metrics["validation/auroc"]
    assert not client().search_registered_models()
    assert stages_run("repro") == ["prepare"]
    assert not sh("git", "status", "--porcelain")


def test_an_edit_in_conf_reruns_only_what_it_touches(checkout):
    scorer = Path("conf/scorer/logistic.yaml")
    scorer.write_text(scorer.read_text().replace("C: 1.0", "C: 0.001"))
    assert "up to date" not in sh("dvc", "status")
    assert stages_run("repro") == ["prepare", "fit", "evaluate"]
    assert [run.data.params["scorer.C"] for run in runs()] == ["0.001", "1.0"]
    difference = json.loads(sh("dvc", "metrics", "diff", "--all", "--json"))["pipeline/fit.json"]["cv/auroc"]
    assert [difference["new"], difference["old"]] == [run.data.metrics["cv/auroc"] for run in runs()]
    plots = json.loads(sh("dvc", "plots", "diff", "--json"))
    assert len(plots["data"]) == 5 and not plots.get("errors")
    assert all(
        {"HEAD", "workspace"} == {rev for each in plot for rev in each["revisions"]}
        for plot in plots["data"].values()
    )


def test_changed_data_is_noticed(checkout):
    file = Path(yaml.safe_load(Path("params.yaml").read_text())["data"]["validation"]["csv"])
    pd.read_csv(file)[1:].to_csv(file, index=False)
    sh("dvc", "repro", "prepare")
    assert set(json.loads(sh("dvc", "status", "--json"))) == {"prepare", "extract", "fit", "evaluate"}


def test_a_queued_experiment_logs_to_the_one_store(checkout):
    sh("dvc", "exp", "run", "--queue", "--name", "tree", "-S", "scorer=tree")
    sh("dvc", "exp", "run", "--run-all")
    tree, first = runs()
    assert (tree.info.run_name, tree.data.params["scorer.max_depth"]) == ("tree", "3")
    table = sh("dvc", "exp", "show", "--csv")
    assert all(str(run.data.metrics["cv/auroc"]) in table for run in (tree, first))
    assert not client().search_registered_models()


def test_another_clone_uses_what_it_pulled(origin, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    sh("git", "clone", "-q", str(origin), "clone")
    monkeypatch.chdir("clone")
    sh("dvc", "pull")
    assert stages_run("repro") == ["prepare"]

    sh("dvc", "repro", "--force", "--single-item", "evaluate")
    (pulled,) = runs()
    assert "version 1" in cli("register", pulled.info.run_id).out

    assert stages_run("exp", "run", "-S", "scorer.C=0.1") == ["prepare", "fit", "evaluate"]
    graph = "pipeline/model/bundle/segmenter.onnx"
    assert sha256(Path(graph)) == sha256(origin / graph)
    (segmenter,) = runs("mavidh-demo-segmenter")
    assert not client().get_metric_history(segmenter.info.run_id, "segmenter/train_loss")  # no epochs
    assert runs()[0].data.tags["mavidh.segmenter_run"] == segmenter.info.run_id
