import pytest
from harness import SMALL_DEMO, cli


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["trian"], "trian"),
        (["run", "experiment=study"], "data_dir="),
        (["run", "experiment=stuyd"], "stuyd"),
        (["run", "data_dir=nö where (1), really"], "nö where (1), really"),
        (["run", *SMALL_DEMO, "scorer.c=1"], "scorer.c"),
        (["run", *SMALL_DEMO, "--bogus"], "--bogus"),
        (["run", *SMALL_DEMO, "nonsense"], "nonsense"),
        (["fit", *SMALL_DEMO, "+scorer.colour=1"], "colour"),
        (["fit", *SMALL_DEMO, "+preprocess.colour=1"], "colour"),
        (["fit", *SMALL_DEMO, "scorer.C=-1"], "'C'"),
        (["check", "data=table", "masks=folder"], "data.training.csv="),
        (["evaluate", "0" * 32], "0" * 32),
        (["score", "missing.png", "--model", "models:/mavidh-demo/1"], "missing.png"),
        (["score", "mlflow.db", "--model", "models:/mavidh-demo/99"], "99"),
        (["score", "mlflow.db", "--model", "./outputs"], "holds no mavidh model"),
        (["score", "mlflow.db", "--model", "outputs", "--mask-dir", "x"], "--mask-dir"),
    ],
)
def test_a_mistake_gets_one_line_that_names_it(project, arguments, cause):
    (line,) = cli(*arguments, status=2).err.strip().splitlines()
    assert cause in line
