"""What a run records of who made it, with which code and from which paths."""

from mavidh.tracking.provenance import USER, git_state
from mavidh.tracking.runs import CONFIG, Run
from mavidh.tracking.store import client
from mavidh.tracking.transfer import export_run, import_run


def test_a_run_shows_no_local_path_and_can_still_be_repeated(tmp_path, monkeypatch):
    (tmp_path / "ours").mkdir()
    monkeypatch.chdir(tmp_path / "ours")
    monkeypatch.setenv("MLFLOW_TRACKING_USERNAME", "ward-7")
    config = {"csv": "/private/a/ward.csv", "others": ["~/private/ward.csv"], "model": "facebook/dinov2-base"}
    run = Run.create("paths", None, config=config, tags={})
    parameters = client().get_run(run.id).data.params
    assert b"private" not in run.read(CONFIG) and "private" not in str(parameters)
    assert parameters["csv"].endswith("/ward.csv") and parameters["model"] == config["model"]
    assert run.config() == config and run.tags[USER] == "ward-7"

    export_run(run, tmp_path / "exported")
    (tmp_path / "theirs").mkdir()
    monkeypatch.chdir(tmp_path / "theirs")
    assert import_run(tmp_path / "exported", {}).config() == config


def test_no_commit_is_claimed_where_git_fails(tmp_path):
    (tmp_path / ".git").write_text("gitdir: gone")
    assert git_state(tmp_path) == {}
