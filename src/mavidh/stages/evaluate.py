"""Score the validation cohort with a run's bundle, and add the results to that run."""

from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
from omegaconf import DictConfig, OmegaConf

from mavidh.errors import MavidhError
from mavidh.evaluation.cross_validation import projection_score
from mavidh.evaluation.figures import confusion_matrices, group_boxes
from mavidh.evaluation.intervals import RESAMPLES
from mavidh.evaluation.plotting import save
from mavidh.evaluation.results import cohort_results, cohorts, under
from mavidh.evaluation.tables import SCORES, write_table
from mavidh.inference.pipeline import Pipeline
from mavidh.progress import progress
from mavidh.serving.locate import BUNDLE
from mavidh.stages.prepare import prepare
from mavidh.tracking.runs import Run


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
        films = data.validation.join(
            pd.DataFrame(
                [(each.score, each.status, each.reason) for each in answers],
                data.validation.index,
                ["score", "status", "reason"],
            )
        ).astype({"score": float})
        films["control_projection"] = projection_score(films)

        folder, threshold = Path(scratch, "results"), pipeline.manifest.threshold
        for name, cohort in cohorts(films).items():
            run.log_metrics(under(name, cohort_results(cohort, threshold, RESAMPLES).metrics()))
        write_table(films.drop(columns="file"), folder / SCORES)
        save(confusion_matrices(cohorts(films), threshold), folder / "validation" / "confusion.png")
        save(group_boxes(cohorts(films)), folder / "validation" / "groups.png")
        run.log_folder(folder)
