import re
import shutil

import pandas as pd
import pytest
from harness import SMALL_DEMO, cli

from mavidh.registry.versions import versions
from mavidh.tracking.runs import KEY, Run


def first_run(result):
    return Run(re.search(r"run ([0-9a-f]{32})", result.out)[1])


def test_a_run_repeats_with_the_same_metrics(project, demo_run):
    registered = len(versions("mavidh-demo"))
    result = cli("rerun", demo_run.id)
    repeat = first_run(result)
    assert repeat != demo_run and repeat.tags["mavidh.rerun_of"] == demo_run.id
    assert repeat.metrics["validation/auroc"] == demo_run.metrics["validation/auroc"]
    assert all(each in result.out for each in ("data is the same", "code is the same", "came out the same"))
    assert len(versions("mavidh-demo")) == registered


def test_changed_data_and_code_are_named(project, demo_run, tmp_path):
    folder = shutil.copytree(demo_run.config()["data"]["folder"], tmp_path / "phantoms")
    run = first_run(cli("fit", *SMALL_DEMO, f"data.folder={folder}"))
    run.set_tags({"mavidh.code_hash": "older", "mlflow.source.git.commit": "abcdef0123"})
    table = pd.read_csv(folder / "training.csv")
    table.assign(extent=table["extent"].to_numpy()[::-1]).to_csv(folder / "training.csv", index=False)
    out = cli("rerun", run.id, status=1).out
    assert "The data differs: training" in out and "The code differs: it was abcdef0123" in out
    assert re.search(r"\d+ of \d+ metrics differ", out)


@pytest.mark.slow
def test_a_segmenter_is_really_trained_again(project, demo_run):
    run = Run(demo_run.tags["mavidh.segmenter_run"])
    result = cli("rerun", run.id)
    assert "came out the same" in result.out
    assert len(first_run(result).history("segmenter/train_loss")) > 1
    assert Run.latest("mavidh-demo-segmenter", run.tags[KEY]) == run
    assert "came out the same" in cli("rerun", demo_run.id, "--from-scratch").out
    assert not list(project.glob("outputs/reruns/*"))
