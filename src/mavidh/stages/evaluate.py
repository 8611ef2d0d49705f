"""Score the validation cohort with a run's bundle, and add the results to that run."""

from pathlib import Path
from tempfile import TemporaryDirectory

from omegaconf import DictConfig, OmegaConf
from sklearn.metrics import roc_auc_score

from mavidh.errors import MavidhError
from mavidh.evaluation.cross_validation import projection_score
from mavidh.evaluation.figures import confusion_matrices, group_boxes
from mavidh.evaluation.plotting import save
from mavidh.evaluation.tables import write_table
from mavidh.inference.pipeline import Pipeline
from mavidh.progress import progress
from mavidh.serving.locate import BUNDLE
from mavidh.stages.prepare import prepare
from mavidh.tracking.runs import Run

SCORES = "validation/scores.csv"


def evaluate(run: Run, settings: DictConfig | None = None) -> None:
    """The settings are those that the run logged."""
    cfg = OmegaConf.create(run.config())
    data = prepare(cfg)
    if changed := [name for name, value in data.tags().items() if run.tags[name] != value]:
        raise MavidhError(
            f"The data has changed since the run {run.id} was fitted ({changed[0]}); fit again."
        )
    with TemporaryDirectory() as scratch:
        pipeline = Pipeline(run.download(BUNDLE, Path(scratch)))
        answers = progress(
            pipeline.score_many(data.validation["file"]), "Evaluating", total=len(data.validation)
        )
        films = data.validation.assign(score=[answer.score for answer in answers]).astype({"score": float})

        folder, threshold = Path(scratch, "results"), pipeline.manifest.threshold
        cohorts = {"validation": films}
        cohorts |= {
            f"validation_{name[7:]}": films[films[name]] for name in films if name.startswith("subset_")
        }
        metrics = {}
        for name, cohort in cohorts.items():
            known = cohort.dropna(subset=["label", "score"])
            metrics[f"{name}/refused"] = cohort["score"].isna().sum()
            metrics[f"{name}/auroc"] = roc_auc_score(known["label"], known["score"])
            metrics[f"{name}/projection_auroc"] = roc_auc_score(known["label"], projection_score(known))
            metrics[f"{name}/accuracy"] = ((known["score"] >= threshold) == known["label"]).mean()
        write_table(films.drop(columns="file"), folder / SCORES)
        save(confusion_matrices(cohorts, threshold), folder / "validation" / "confusion.png")
        save(group_boxes(films), folder / "validation" / "groups.png")
        run.log_metrics(metrics)
        run.log_folder(folder)
