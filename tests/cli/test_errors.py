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
        (["run", *SMALL_DEMO, "masks=null"], "masks takes covid_qu_ex, folder, nlm"),
        (["run", *SMALL_DEMO, "scorer=3"], "scorer takes"),
        (["run", *SMALL_DEMO, "hydra/launcher=null"], "hydra/launcher"),
        (["fit", *SMALL_DEMO, "-m", "scorer=tree,null"], "scorer takes"),
        (["run", *SMALL_DEMO, "~screen"], "screen cannot be left out"),
        (["run", *SMALL_DEMO, "data.validation=null"], "data.validation cannot be null"),
        (["run", *SMALL_DEMO, "~data.validation"], "data.validation cannot be left out"),
        (["run", *SMALL_DEMO, "masks.source=masks"], "masks.source cannot be masks"),
        (["run", *SMALL_DEMO, "cv=null"], "cv cannot be null"),
        (["run", *SMALL_DEMO, "seed=null"], "seed cannot be null"),
        (["run", *SMALL_DEMO, "segmenter.module.augment=null"], "segmenter.module.augment cannot be null"),
        (["fit", *SMALL_DEMO, "-m", "scorer.C=1,2", "data.training=null"], "data.training cannot be null"),
        (["run", *SMALL_DEMO, "+trainer.max_epochs=1"], "use segmenter.epochs"),
        (["score", "mlflow.db", "--model", "mavidh-demo/98"], "models:/mavidh-demo/98"),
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


OWN_SCORERS = """
from sklearn.linear_model import LogisticRegression

def unbuilt(**settings):
    return {}["no such thing"]

class Unfitted(LogisticRegression):
    def fit(self, *data):
        return int("no such thing")
"""


@pytest.mark.parametrize("sweep", [[], ["-m"]])
@pytest.mark.parametrize("name", ["unbuilt", "Unfitted"])
def test_an_error_in_the_users_own_code_has_a_traceback_when_asked(
    name, sweep, new_project, tmp_path, monkeypatch
):
    (tmp_path / "own_scorers.py").write_text(OWN_SCORERS)
    monkeypatch.syspath_prepend(tmp_path)
    command = ("fit", *new_project, *sweep, f"scorer._target_=own_scorers.{name}")
    (line,) = cli(*command, status=2).err.splitlines()
    assert "no such thing" in line and "MAVIDH_VERBOSE=1" in line
    monkeypatch.setenv("MAVIDH_VERBOSE", "1")
    printed = cli(*command, status=2).err
    assert 'own_scorers.py", line' in printed and "MAVIDH_VERBOSE=1" not in printed
