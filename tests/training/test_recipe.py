from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hydra import compose, initialize_config_dir
from mavidh.training.severity.recipe import Recipe
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from mavidh.cli.hydra_app import CONF
from mavidh.data.cohort import ZONES, Cohort
from mavidh.evaluation.cross_validation import cross_validate
from mavidh.inference.head import Head
from mavidh.stages.settings import build
from mavidh.training.severity.findings import AsExtracted, FeatureLayout
from mavidh.training.severity.rated_findings import RatedFindings

LAYOUT = FeatureLayout(width=24, names=[], by_zone=True)
RATED = RatedFindings(penalty=1e-3, mirror=True)


def cohort(seed, patients=60):
    """Each zone's first feature is its rating; the second view is the mirror image."""
    rng = np.random.default_rng(seed)
    ratings = (rng.uniform(0, 3, (2 * patients, 1)) + rng.normal(0, 0.6, (2 * patients, 6))).clip(0, 3)
    zones = rng.normal(0, 1, (2 * patients, 6, 4))
    zones[..., 0] = ratings
    total = ratings.sum(1)
    films = pd.DataFrame(ratings, columns=ZONES).assign(
        patient=np.arange(2 * patients) // 2, brixia=total, extent=total / 3, label=total > 9
    )
    features = np.stack([zones, np.roll(zones, 3, axis=1)]).reshape(2, len(films), -1)
    return features.astype(np.float32), Cohort("made", films).films


def recipe(findings, classifier, films, layout=LAYOUT):
    return Recipe(findings, classifier, layout, findings.names(films, layout))


@pytest.mark.parametrize("scorer", sorted(path.stem for path in Path(CONF, "scorer").glob("*.yaml")))
def test_every_scorer_learns_and_is_served_as_fitted(scorer, tmp_path):
    with initialize_config_dir(str(CONF), version_base="1.3"):
        classifier = build(compose("config", [f"scorer={scorer}"]).scorer)
    (features, films), (new_features, new_films) = cohort(0), cohort(1)
    fitted = recipe(RATED, classifier, films).fit(features, films)
    fitted.export(tmp_path, features[0])
    head = Head(tmp_path)
    served = head.score(head.findings(new_features[0]))
    np.testing.assert_allclose(served, fitted.score(new_features[0]), atol=1e-4)
    assert roc_auc_score(new_films["label"], served) > 0.9


@pytest.mark.parametrize("by_zone", [True, False])
def test_findings_recover_the_ratings_that_the_cohort_has(by_zone):
    (features, films), (new_features, new_films) = cohort(0), cohort(1)
    if not by_zone:
        features = features[:1]
    model = recipe(RATED, LogisticRegression(), films, FeatureLayout(24, [], by_zone))
    assert model.names == [*ZONES, "extent"]
    found = model.fit(features, films).findings(new_features[0])
    np.testing.assert_allclose(found, new_films[model.names], atol=0.25)


def test_a_cohort_without_ratings_is_scored_from_its_features():
    features, films = cohort(0)
    films = Cohort("bare", films[["patient", "label"]]).films
    rated, plain = (
        recipe(each, LogisticRegression(), films).fit(features, films) for each in (RATED, AsExtracted())
    )
    assert (rated.score(features[0]) == plain.score(features[0])).all()


@pytest.mark.parametrize("findings", [AsExtracted(), RatedFindings(penalty=1e-4, mirror=False)])
def test_cross_validation_cannot_be_fooled_by_recognising_patients(findings):
    """The features are each patient's signature and say nothing else, so any skill would be a leak."""
    rng = np.random.default_rng(0)
    patient = np.arange(320) // 4
    sick = rng.permutation(np.arange(80) % 2)[patient]
    features = rng.normal(size=(1, 80, 600)).astype(np.float32)[:, patient]
    films = Cohort("made", pd.DataFrame({"patient": patient, "label": sick, "extent": 8 * sick})).films
    model = recipe(findings, LogisticRegression(), films, FeatureLayout(600, [], False))
    assert roc_auc_score(sick, model.fit(features, films).score(features[0])) == 1
    assert cross_validate(model, features, films, folds=4, repeats=1, seed=0).metrics()["cv/auroc"] < 0.7
