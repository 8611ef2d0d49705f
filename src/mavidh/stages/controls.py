"""The run's severity model, refitted on views of the films that hold no lung tissue."""

from dataclasses import replace
from pathlib import Path

import pandas as pd

from mavidh.stages.cache import build_once, digest
from mavidh.stages.code import code_digest, target_digests
from mavidh.stages.extract import Networks
from mavidh.stages.fit import severity_model, validate
from mavidh.stages.prepare import Data
from mavidh.stages.served_scores import networks_digest
from mavidh.stages.settings import Settings
from mavidh.stages.taken import StoredModel


def refit_controls(
    settings: Settings, model: StoredModel, data: Data, out_of_fold: pd.DataFrame
) -> dict[str, tuple[pd.DataFrame, pd.Series]]:
    """By view: its out-of-fold table, on the run's own folds, and its scores of the validation films.

    A fine-tuned network is not trained again: the `findings` are learnt from its features of the view.
    """
    if not (views := settings.evaluation.controls):
        return {}

    def refit(folder: Path) -> None:
        assert settings.findings
        learner = settings.findings.build()
        by_digest = data.training.drop_duplicates("digest").set_index("digest", drop=False)
        films = by_digest.loc[out_of_fold["digest"]].reset_index(drop=True).assign(label=out_of_fold["label"])
        parts = model.part("screen"), model.part("segmenter"), model.part("features")
        store = Networks(*parts, model.layout, model.manifest.preprocessing).store(settings.cache)
        training, validation, scores = store.of(films, views), store.of(data.validation, views), {}
        for view, features, held_out in zip(views, training[:, None], validation, strict=True):
            control = severity_model(learner, settings.task, features, films, model.layout, data.scales)
            control = replace(control, classifier=settings.scorer and settings.scorer.build())
            validate(settings, control, films, out_of_fold["score"].isna().to_numpy()).table.to_parquet(
                folder / f"{view}.parquet"
            )
            scores[view] = control.fit(films).predict_features(held_out)["score"]
        pd.DataFrame(scores, data.validation.index).to_parquet(folder / "validation.parquet")

    recipe = settings.findings, settings.scorer, settings.labels
    code = code_digest(__name__), *target_digests(*recipe)
    fitted_on = (
        data.hashes(),
        out_of_fold[["digest", "label"]].assign(seen=out_of_fold["score"].isna()).to_csv(),
        settings.task,
        data.scales,
    )
    key = digest(views, networks_digest(model.manifest), fitted_on, recipe, settings.cv, code)
    folder = build_once(settings.cache / "evaluate" / key, refit)
    scores = pd.read_parquet(folder / "validation.parquet")
    return {view: (pd.read_parquet(folder / f"{view}.parquet"), scores[view]) for view in views}
