import itertools
import os
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import cli, environment, server
from mlflow import MlflowClient

import mavidh
from mavidh.errors import MavidhError
from mavidh.registry.history import PROMOTED, History
from mavidh.registry.promotion import roll_back
from mavidh.tracking.store import client

NAME = "mavidh-demo"
WRITES = ("create_model_version", "set_registered_model_alias", "set_model_version_tag")


def champions():
    return [int(move.version) for move in History.read(NAME).moves]


def before_write(monkeypatch, number, action):
    """Does `action` just before the registry's `number`th write from now."""
    count = itertools.count(1)

    def interrupted(write):
        def call(*arguments, **options):
            if next(count) == number:
                action()
            return write(*arguments, **options)

        return call

    for name in WRITES:
        monkeypatch.setattr(MlflowClient, name, interrupted(getattr(MlflowClient, name)))


def kill():
    raise KeyboardInterrupt


def test_rollbacks_go_further_back_each_time(crown):
    crown(1, 2, 3)
    assert "version 2 is the champion again" in cli("rollback", "--reason", "complaints").out
    crown(4)
    cli("rollback")
    cli("rollback")
    assert "no earlier champion" in cli("rollback", status=2).err
    assert champions() == [1, 2, 3, 2, 4, 2, 1]
    assert History.read(NAME).moves[3].why == "complaints"


def test_a_rollback_across_a_change_of_preprocessing_restores_the_scores(crown, films):
    crown(1)
    first = mavidh.load(NAME)
    before = first.score(films[1])
    crown(2)
    second = mavidh.load(NAME)
    assert second.manifest.preprocessing != first.manifest.preprocessing
    assert second.score(films[1]).score != before.score
    cli("rollback")
    assert mavidh.load(NAME).score(films[1]) == first.score(films[1]) == before


def test_a_rollback_passes_over_a_deleted_version_and_stops_at_a_damaged_one(crown, damage):
    crown(1, 2, 3, 4)
    client().delete_model_version(NAME, "3")
    damage(1)
    cli("rollback")
    assert "version 1 does not load" in cli("rollback", status=2).err
    assert mavidh.load(NAME).version == "2"


def test_an_alias_moved_in_mlflow_enters_the_history(crown):
    crown(1)
    client().set_registered_model_alias(NAME, "champion", "3")
    cli("rollback")
    assert [move.kind for move in History.read(NAME).moves] == ["promoted", "set by hand", "rolled back"]
    assert champions() == [1, 3, 1]


@pytest.mark.parametrize("write", [1, 2, 3, 4])
def test_a_rollback_that_is_killed_and_run_again_goes_back_once(crown, monkeypatch, write):
    crown(1, 2, 3)
    before_write(monkeypatch, write, kill)
    cli("rollback", status=130)
    assert mavidh.load(NAME).version == ("3" if write <= 2 else "2")
    assert ("unfinished" in cli("models").out) == (write > 1)
    cli("rollback")
    assert (champions(), mavidh.load(NAME).version) == ([1, 2, 3, 2], "2")


@pytest.mark.parametrize("write", [1, 2, 3, 4])
def test_a_promotion_that_is_overtaken_at_any_point_leaves_a_true_history(crown, monkeypatch, write):
    crown(1)
    before_write(monkeypatch, write, lambda: History.read(NAME).settled().move(PROMOTED, "3", ""))
    if write == 1:
        with pytest.raises(MavidhError, match="Someone else"):
            crown(2)
    else:
        crown(2)
    assert champions() == ([1, 3] if write == 1 else [1, 2, 3])
    assert mavidh.load(NAME).version == "3" and not History.read(NAME).unfinished


def test_an_entry_that_is_deleted_while_it_is_read_is_void(registry):
    cli("promote", 1)
    client().create_model_version(f"{NAME}-history", f"models:/{NAME}/2")  # as MLflow gives it: with no tags
    assert champions() == [1]


@pytest.mark.slow
def test_of_simultaneous_promotions_on_a_remote_registry_one_wins(registry, monkeypatch):
    command = ("mlflow", "server", "--backend-store-uri", f"sqlite:///{registry}/mlflow.db", "--workers", 1)
    client()
    with server(
        *command, ready="/health", env=environment(MLFLOW_SERVER_ENABLE_JOB_EXECUTION="false")
    ) as url:
        monkeypatch.setitem(os.environ, "MLFLOW_TRACKING_URI", url)
        cli("promote", 1)
        for _ in range(5):
            seen = History.read(NAME)

            def attempt(version, seen=seen):
                try:
                    return seen.move(PROMOTED, version, "").champion
                except MavidhError:
                    return None

            with ThreadPoolExecutor(3) as people:
                (winner,) = filter(None, people.map(attempt, "234"))
            now = History.read(NAME)
            assert now.moves[:-1] == seen.moves and now.moves[-1].version == now.champion == winner
            assert roll_back(NAME, "").champion == "1"
