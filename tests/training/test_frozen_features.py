from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hydra import compose, initialize_config_dir
from omegaconf import OmegaConf
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from mavidh.cli.hydra_app import CONF
from mavidh.evaluation.cross_validation import cross_validate
from mavidh.inference.head import Head
from mavidh.inference.manifest import FeatureLayout, Manifest
from mavidh.stages.target import Target
from mavidh.tasks.scale import Scale
from mavidh.tasks.task import Task
from mavidh.training.severity.findings import AsExtracted
from mavidh.training.severity.frozen_features import FrozenFeatures
from mavidh.training.severity.rated_findings import RatedFindings
from mavidh.training.severity.twins import TwinWeights

BRIXIA, EXTENT = SCALES = Scale.read("brixia"), Scale.read("extent")
LAYOUT = FeatureLayout(width=24, names=[], by_zone=True)
RATED = RatedFindings(penalty=1e-3, mirror=True)


def cohort(seed, patients=60):
    """Each zone's first feature is its rating; the second view is the mirror image."""
    rng = np.random.default_rng(seed)
    ratings = (rng.uniform(0, 3, (2 * patients, 1)) + rng.normal(0, 0.6, (2 * patients, 6))).clip(0, 3)
    zones = rng.normal(0, 1, (2 * patients, 6, 4))
    zones[..., 0] = ratings
    total = ratings.sum(1)
    films = pd.DataFrame(ratings, columns=BRIXIA.region_columns).assign(
        patient=np.arange(2 * patients) // 2, brixia=total, extent=total / 3, label=(total > 9) * 1.0
    )
    features = np.stack([zones, np.roll(zones, 3, axis=1)]).reshape(2, len(films), -1)
    return features.astype(np.float32), films


def model(learner, features, films, *, layout=LAYOUT, classifier=None, task=None):
    targets = learner.targets(films, layout, task or Task(), SCALES)
    classifier = LogisticRegression() if classifier is None else classifier
    return FrozenFeatures(features, layout, targets, learner, classifier)


def served(fitted, folder, features):
    fitted.export(folder)
    targets = fitted.targets
    head = Head(folder, Manifest(None, targets.findings, None, {}, task=targets.task, scales=targets.scales))
    return head.answers(head.findings(features))


@pytest.mark.parametrize("scorer", sorted(path.stem for path in Path(CONF, "scorer").glob("*.yaml")))
def test_every_scorer_learns_and_is_served_as_fitted(scorer, tmp_path):
    with initialize_config_dir(str(CONF), version_base="1.3"):
        config = OmegaConf.to_container(compose("config", [f"scorer={scorer}"]).scorer, resolve=True)
    (features, films), (new_features, new_films) = cohort(0), cohort(1)
    fitted = model(RATED, features, films, classifier=Target(config).build()).fit(films)
    scores, _ = served(fitted, tmp_path, new_features[0])
    np.testing.assert_allclose(scores, fitted.predict_features(new_features[0])["score"], atol=1e-4)
    assert roc_auc_score(new_films["label"], scores) > 0.9


def test_a_rating_task_is_served_as_fitted(tmp_path):
    (features, films), (new_features, new_films) = cohort(0), cohort(1)
    fitted = model(RATED, features, films, task=Task(BRIXIA)).fit(films)
    scores, ratings = served(fitted, tmp_path, new_features[0])
    np.testing.assert_allclose(scores, fitted.predict_features(new_features[0])["score"], atol=1e-6)
    np.testing.assert_allclose(ratings["brixia"], new_films["brixia"], atol=0.25)


@pytest.mark.parametrize("by_zone", [True, False])
def test_findings_recover_the_ratings_that_the_cohort_has(by_zone):
    (features, films), (new_features, new_films) = cohort(0), cohort(1)
    rater = model(RATED, features if by_zone else features[:1], films, layout=FeatureLayout(24, [], by_zone))
    names = rater.targets.findings
    assert names == [*BRIXIA.region_columns, "extent"]
    np.testing.assert_allclose(rater.fit(films).findings(new_features[0]), new_films[names], atol=0.25)


def test_films_with_only_a_total_teach_the_regions():
    (features, films), (new_features, new_films) = cohort(0, patients=200), cohort(1)
    features, new_features = (np.tile(rows.reshape(2, -1, 6, 4), 8) for rows in (features, new_features))
    noise = np.random.default_rng(0)
    for rows in (features, new_features):
        rows[..., 1:] = noise.normal(size=rows[..., 1:].shape)
    films[BRIXIA.region_columns] += noise.normal(0, 0.8, (len(films), 6))
    films.loc[10:, BRIXIA.region_columns] = np.nan

    def error(films):
        rater = model(RATED, features.reshape(2, 400, -1), films, layout=FeatureLayout(192, [], True))
        found = rater.fit(films).predict_features(new_features[0].reshape(120, -1))
        return np.abs(found["brixia_a"] - new_films["brixia_a"]).mean()

    assert error(films) < 0.8 * error(films.assign(brixia=films["brixia"][:10]))


def test_steadied_heads_ignore_what_a_twin_changes_and_keep_their_accuracy():
    """Each zone's second feature also tells its rating, and better, but a change of contrast moves it."""

    def with_twins(seed):
        (features, _), films = cohort(seed)
        rng, zones = np.random.default_rng(seed), features.reshape(len(films), 6, 4)
        zones[..., 1] = zones[..., 0] + rng.normal(0, 0.15, zones.shape[:2])
        zones[..., 0] += rng.normal(0, 0.25, zones.shape[:2])
        twins = np.array([zones, zones])
        twins[..., 1] += rng.normal(0, 1, (2, len(films), 1))
        return np.concatenate([zones[None], twins]).reshape(3, len(films), -1), films

    def error_and_move(steadiness):
        (features, films), (new_features, new_films) = with_twins(0), with_twins(1)
        learner = RatedFindings(penalty=1e-3, mirror=False, steadiness=TwinWeights(steadiness, steadiness))
        fitted = model(learner, features[: len(learner.views)], films).fit(films)
        film, twin, _ = (fitted.predict_features(view)["brixia"] for view in new_features)
        return np.abs(film - new_films["brixia"]).mean(), np.abs(film - twin).mean()

    (_, plain_move), (error, move) = error_and_move(0), error_and_move(2)
    assert plain_move > 2 and move < 0.2 and error < 0.6


def test_a_cohort_without_ratings_is_scored_from_its_features():
    features, films = cohort(0)
    films = films[["patient", "label"]]
    rated, plain = (model(learner, features, films).fit(films) for learner in (RATED, AsExtracted()))
    assert (rated.predict(films)["score"] == plain.predict(films)["score"]).all()


@pytest.mark.parametrize("learner", [AsExtracted(), RatedFindings(penalty=1e-4, mirror=False)])
def test_cross_validation_cannot_be_fooled_by_recognising_patients(learner):
    """The features are each patient's signature and say nothing else, so any skill would be a leak."""
    rng = np.random.default_rng(0)
    patient = np.arange(320) // 4
    sick = rng.permutation(np.arange(80) % 2)[patient]
    features = rng.normal(size=(1, 80, 600)).astype(np.float32)[:, patient]
    films = pd.DataFrame({"file": "", "patient": patient, "label": sick, "extent": 8 * sick})
    scorer = model(learner, features, films, layout=FeatureLayout(600, [], False))
    assert roc_auc_score(sick, scorer.fit(films).predict(films)["score"]) == 1
    assert (
        roc_auc_score(sick, cross_validate(scorer, films, folds=4, repeats=1, seed=0).table()["score"]) < 0.7
    )
