"""What users stored with a released main must open whole.

`released/store-1.tar.xz` was made by commit cdf0973, in /example/project, from a tiny demo on phantoms:
version 1, an int8 version 2, a promotion of each, and a sweep of two scorers. `scores-N.csv` is what
version N gave for `films/`. Never make it again with later code.
"""

import io
import tarfile
from pathlib import Path

import pandas as pd
import pytest
from harness import QUICK_EVALUATION, RELEASED_STORE, cli, model_server, post_files, run_of

from mavidh.data.phantoms import write_phantom_study
from mavidh.evaluation.tables import OUT_OF_FOLD, SCORES
from mavidh.stages.runner import Runner
from mavidh.tracking.runs import Run
from mavidh.tracking.store import client

NAME = "mavidh-demo"
FIRST_RUN = "bf89297656ce4d57a4148a515f15c651"
LOGISTIC_TRIAL, TREE_TRIAL = "e543e24dba714110b23fff6329c601ec", "e70a43c2fe7b46538f209a85f53bd2a5"


@pytest.fixture(autouse=True)
def _in_store(tmp_path, monkeypatch):
    with tarfile.open(RELEASED_STORE) as archive:
        archive.extractall(tmp_path, filter="data")
    monkeypatch.chdir(tmp_path)


def scores(model):
    return pd.read_csv(io.StringIO(cli("score", "films", "--model", model).out))


def test_its_versions_and_history_are_listed():
    listing = cli("models").out
    assert "candidate,champion" in listing and FIRST_RUN in listing and "0.966" in listing
    assert "move 1: version 1 promoted by example" in listing and "move 2: version 2" in listing


@pytest.mark.parametrize("version", [1, 2])
def test_its_versions_give_the_scores_that_they_gave(version):
    before, now = pd.read_csv(f"scores-{version}.csv"), scores(f"models:/{NAME}/{version}")
    assert (
        list(now.drop(columns=["brixia", "flagged", "decision"])) == list(before)
        and now["status"].eq("ok").all()
    )
    assert now["score"].to_numpy() == pytest.approx(before["score"], abs=0.02)
    zones = before.filter(regex="^brixia_.$").columns
    assert now[zones].to_numpy() == pytest.approx(before[zones].to_numpy(), abs=0.05)


def test_its_versions_and_trials_are_compared():
    assert "int8" in cli("compare", "1", "2").out
    trials = cli("compare", LOGISTIC_TRIAL, TREE_TRIAL).out
    assert "0.934" in trials or "0.935" in trials
    assert "0.924" in trials


def test_its_champion_is_rolled_back_and_promoted_again():
    cli("rollback")
    assert scores(NAME)["model"].eq(f"{NAME}/1").all()
    assert "FAIL" not in cli("promote", "2", "gate.max_latency_ratio=null").out
    assert scores(NAME)["model"].eq(f"{NAME}/2").all()


def draw_phantoms_again(run):
    """The store lacks its films, and another Pillow or processor writes other bytes for the same phantoms.

    So the run is given the new files' digests. `test_hashes.py` holds that its own still give its hashes.
    """
    data = Runner.of(run).data
    run.set_tags(data.tags())
    for artifact, films in ((OUT_OF_FOLD, data.training), (SCORES, data.validation)):
        (file,) = Path("mlruns").glob(f"*/{run.id}/artifacts/{artifact}")
        logged = pd.read_csv(file, dtype=str)
        logged.assign(digest=logged["name"].map(films.set_index("name")["digest"])).to_csv(file, index=False)


def test_its_run_is_repeated_evaluated_and_registered():
    for version in ("1", "2"):
        draw_phantoms_again(Run(client().get_model_version(NAME, version).run_id))
    # Another processor, or a mended step, trains other weights: the figures come close, not out the same.
    result = cli("rerun", "1", status=(0, 1))
    assert "The data is the same." in result.out
    before, now = Run(FIRST_RUN).metrics, Run(result.out.split()[1]).metrics
    for name in ("segmenter/test_dice", "cv/auroc", "cv/brixia_spearman", "validation/auroc"):
        assert now[name] == pytest.approx(before[name], abs=0.04), name

    cli("evaluate", FIRST_RUN)
    assert Run(FIRST_RUN).metrics["validation/auroc"] == pytest.approx(before["validation/auroc"], abs=0.01)
    assert "version 3" in cli("register", FIRST_RUN).out
    assert "FAIL" not in cli("promote", "3", "gate.max_latency_ratio=null").out


def test_its_versions_are_evaluated_calibrated_and_built_on():
    write_phantom_study(Path("site"), seed=5, training_patients=24, validation_patients=0)
    table = "site/training.csv"
    result = cli("evaluate", "1", "--cohort", f"site={table}")
    assert "what these parts learnt from is not on record" in result.out
    assert run_of(result).metrics["site/auroc"] > 0.8

    cli("calibrate", "2", "--cohort", table, "--sensitivity", "0.9")
    assert scores(f"models:/{NAME}/3")["decision"].iloc[[0, -1]].tolist() == ["negative", "positive"]

    own = ("data=table", f"data.csv={table}", "task=extent", "start_from=1", "name=ward")
    assert run_of(cli("run", *own, *QUICK_EVALUATION)).metrics["validation/extent/pearson"] > 0.8


def test_its_version_is_served_by_the_code_that_was_packed_with_it():
    cli("models")  # tells the store where it lies now
    with model_server(f"models:/{NAME}/1") as url:
        records = post_files(url, *sorted(Path("films").iterdir()))
    assert [each["score"] for each in records] == pytest.approx(
        pd.read_csv("scores-1.csv")["score"], abs=0.01
    )
