"""The card for each kind of model and cohort, from made-up scores."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from scored_tables import BRIXIA, CLASSES, MRALE, manifest, out_of_fold, scored
from sklearn.metrics import roc_auc_score

from mavidh.errors import MavidhError
from mavidh.evaluation.report.card import REPORT, Card, ReportSettings, ScoredCohort, write_report
from mavidh.evaluation.tables import parse_table, scores_file
from mavidh.inference.manifest import Part
from mavidh.tasks.calibration import Calibration
from mavidh.tasks.scale import Scale

MARKUP = "<script>$\\bad{{7*7}}$%"
AT_A_LEVEL = {"ward/sensitivity", "ward/specificity", "ward/accuracy"}
OF_A_PROBABILITY = {"ward/brier", "ward/calibration_error", "ward/calibration_offset"}


@dataclass
class Report:
    metrics: dict
    page: str  # without its pictures, and with single spaces
    headings: list
    plots: set


@pytest.fixture
def report(tmp_path):
    """Writes a report, and checks what must hold of every one."""

    def report(model, cohorts, table=None, controls=None, scales=(BRIXIA, MRALE, CLASSES), **card):
        cohorts = {name: ScoredCohort(card.get("title", name), films) for name, films in cohorts.items()}
        card = Card("model", "run", model, scales, **{key: card[key] for key in card.keys() - {"title"}})
        metrics = write_report(tmp_path, card, cohorts, ReportSettings(100, 2, 2), table, controls)
        html = (tmp_path / REPORT).read_text(encoding="utf-8")
        page = re.sub(r"\s+", " ", re.sub(r'"data:image/[^"]*"', "", html))
        plots = {path.relative_to(tmp_path).with_suffix("").as_posix() for path in tmp_path.rglob("*.png")}
        assert not re.search(r"\b(nan|None|inf)\b|id-0|film-0", page)
        assert not re.search(r"</h2> <h2|</h3> <h[23]|<tbody> ?</tbody>|<p> ?</p>|<li> ?</li>", page)
        assert html.count("data:image/png") == len(plots) and np.isfinite(list(metrics.values())).all()
        for name, cohort in cohorts.items():
            assert len(parse_table((tmp_path / scores_file(name)).read_bytes())) == len(cohort.films)
        return Report(metrics, page, re.findall(r"<h2.*?>(.*?)</h2>", page), plots)

    return report


def test_a_binary_model_has_the_papers_figures(report):
    films = scored(rated=[BRIXIA], predicted=[BRIXIA], dates=True)
    table = out_of_fold(films)
    films = films.assign(subset_paper=films.index < 60, control_silhouette=films["score"][::-1].to_numpy())
    found = report(manifest(scales=[BRIXIA]), {"ward": films}, table, {"silhouette": table})
    assert found.plots == {
        *("ward/confusion", "ward/curves", "ward/groups", "ward/ratings"),
        *("ward_paper/curves", "ward_paper/groups", "cv/ratings"),
    }
    assert set(found.metrics) > AT_A_LEVEL | OF_A_PROBABILITY | {"ward/trend/p", "ward_paper/brixia/kappa"}
    assert found.metrics["cv/control_silhouette/auroc"] == found.metrics["cv/auroc"]
    assert found.metrics["cv/brixia/control_silhouette/mae_difference"] == 0
    assert "Spearman with Brixia total, out of fold" in found.page


@pytest.mark.parametrize("scale", [MRALE, CLASSES], ids=lambda scale: scale.name)
def test_a_rating_models_agreement_comes_first_and_its_score_is_no_probability(report, scale):
    films = scored(scale, rated=[BRIXIA, scale], readers="ab")
    films["control_projection"] = 1.0 * films["projection"].eq("AP")
    found = report(manifest(scale), {"ward": films}, out_of_fold(films))
    assert found.headings[1] == f"Agreement with {scale.title}, on the ward cohort"
    assert found.plots == {
        "ward/agreement",
        "ward/ratings",
        "ward/curves",
        "ward/groups",
        "cv/agreement",
        "cv/ratings",
    }
    assert found.metrics["ward/auroc"] == pytest.approx(roc_auc_score(films["label"], films["score"]))
    assert not set(found.metrics) & (AT_A_LEVEL | OF_A_PROBABILITY)
    own = ("kappa_low", "readers/mae", "control_projection/spearman_difference")
    assert set(found.metrics) > {f"ward/{scale.name}/{name}" for name in own}
    assert set(found.metrics) > {
        f"cv/{scale.name}/mae_high",
        f"ward/male/{scale.name}/mae",
        "ward/brixia/spearman",
    }
    assert "ward/brixia/mae" not in found.metrics and "does not predict Brixia total" in found.page


def test_the_card_opens_with_what_it_predicts_how_well_and_where_it_fails(report):
    films = scored(MRALE, rated=[MRALE], readers="ab")
    films["predicted_mrale"] = 0.7 * films["mrale"]
    films["peer_bsnet"] = np.random.default_rng(0).random(len(films))
    films.loc[:2, ["score", "predicted_mrale"]] = np.nan
    found = report(manifest(MRALE), {"ward": films.assign(reason="no lungs were found")})
    what, how_well, failures = re.findall("<dd>(.*?)</dd>", found.page.partition("Intended use")[0])
    assert what == f"From one chest X-ray, it rates {MRALE.title} from 0 to 24."
    assert f"117 rated films of ward, its {MRALE.title} is {found.metrics['ward/mrale/mae']:.2f}" in how_well
    assert f"{found.metrics['ward/mrale/readers/mae']:.2f} apart" in how_well
    assert how_well.endswith("better than BS-Net.")
    assert "severe films too low" in failures and "refused 3 of the 120 films" in failures


def test_the_opening_tells_of_chance_and_of_films_that_were_learnt(report):
    films = scored(patients=20)
    films = films.assign(score=np.arange(len(films)) % 2 / 2, learnt="severity")
    top = report(manifest(), {"ward": films}, phantoms=True).page.partition("Intended use")[0]
    assert "not clearly better than chance" in top and "drawn phantoms" in top
    assert f"has learnt from {len(films)} films of ward" in top


def test_only_the_terms_that_a_card_uses_are_explained(report):
    films = scored(rated=[BRIXIA], predicted=[BRIXIA])
    page = report(manifest(scales=[BRIXIA]), {"ward": films.assign(peer_bsnet=films["score"])}).page
    explained = set(re.findall("<dt>(.*?)</dt>", page))
    assert explained > {"AUROC", "Brixia total", "BS-Net"} and not explained & {"PXS", "Dice", MRALE.title}


def test_each_film_is_judged_at_its_own_threshold(report):
    films = scored(MRALE)
    films["threshold"] = np.where(films["label"] == 1, 0, 2)
    found = report(manifest(MRALE, threshold=0.5, calibration=Calibration(1.25, -2)), {"ward": films})
    assert {found.metrics[name] for name in AT_A_LEVEL} == {1} and not set(found.metrics) & OF_A_PROBABILITY
    assert "chosen without its patient" in found.page and "multiplied by 1.250, and -2.000" in found.page


def cohorts(scale):
    """By what each has. Rated ones are on mRALE."""
    full = scored(scale, rated=[MRALE], patients=10)
    bare = full.drop(columns="mrale").assign(label=np.nan)
    return {
        "labels": full.drop(columns="mrale"),
        "ratings": full.assign(label=np.nan),
        "one-class": bare.assign(label=1.0),
        "one-rating": bare.assign(mrale=3.0),
        "one-film": full[:1],
        "regions": bare.assign(mrale_left=full["mrale"] / 2, mrale_right=full["mrale"] / 2),
        "one-region": bare.assign(mrale=np.nan, mrale_left=full["mrale"] / 2),
        "nothing": bare.assign(day=np.nan, projection="", sex="").drop(columns="picture"),
        "refused": full.filter(regex="^(?!predicted)").assign(score=np.nan, reason="no lungs were found"),
    }


@pytest.mark.parametrize("scale", [None, MRALE], ids=["binary", "mrale"])
def test_each_cohort_gets_what_it_can_give(report, scale):
    found = report(manifest(scale), cohorts(scale))
    assert found.headings[0] == "Summary" and not any("Cross-validation" in name for name in found.headings)

    def having(metric):
        return {name for name in cohorts(scale) if f"{name}/{metric}" in found.metrics}

    assert having("films") == set(cohorts(scale)) and having("auroc") == {"labels"}
    assert having("sensitivity") >= (set() if scale else {"labels", "one-class"})
    assert having("mrale/spearman") == {"ratings", "regions"} and having("mrale_left/spearman") == {
        "one-region"
    }
    assert having("mrale/mae") == ({"ratings", "regions", "one-rating", "one-film"} if scale else set())
    for sentence in (
        "Every label is yes",
        "described and not judged",
        "Every film was refused",
        "do not vary",
    ):
        assert sentence in found.page


@pytest.mark.parametrize("name", ["ratings", "one-class", "nothing", "refused"])
def test_a_sparse_cohort_alone_gets_a_sound_card(report, name):
    found = report(manifest(), {"ward": cohorts(None)[name]})
    assert "Summary" not in found.headings and "ward/curves" not in found.plots


def test_learnt_films_and_taken_parts_are_told(report):
    films = scored(MRALE, rated=[MRALE], labels=False)
    films["learnt"] = ["segmenter, severity"] * 6 + ["segmenter"] * 3 + [""] * 111
    parts = {"segmenter": Part("models:/old/3", {"segmenter/test_dice": 0.97}), "severity": Part()}
    found = report(manifest(MRALE, parts=parts), {"ward": films.assign(subset_unseen=films["learnt"] == "")})
    top = found.page.partition('class="tiles"')[0]
    assert (
        "learnt from 9 of the 120 films" in top and "(segmenter: 9, severity: 6)" in top and "flatter" in top
    )
    assert (found.metrics["ward/learnt"], found.metrics["ward_unseen/mrale/films"]) == (9, 111)
    assert "taken from models:/old/3" in found.page and "0.970" in found.page


def test_a_users_scale_and_remarks_stay_text(report):
    scale = Scale("own", title=MARKUP, classes=[MARKUP, "b", "c"], instructions=MARKUP)
    films = scored(scale, rated=[scale]).assign(learnt=MARKUP, peer_a=0.5, **{f"subset_{MARKUP}": True})
    model = manifest(scale, parts={"screen": Part(MARKUP)})
    data = {"data": {"ward": (MARKUP, films)}, "dropped": pd.DataFrame({"set": []})}
    found = report(model, {"ward": films, "other": films}, scales=[], title=MARKUP, remarks=[MARKUP], **data)
    assert "<script" not in found.page and "<p>&lt;script&gt;$\\bad{{7*7}}$%</p>" in found.page
    assert all(re.fullmatch(r"[\w/-]+", name) for name in found.metrics)


def test_a_subset_cannot_take_another_cohorts_metrics(report):
    films = scored(patients=5)
    with pytest.raises(MavidhError, match="ward_a"):
        report(manifest(), {"ward": films.assign(subset_a=True), "ward_a": films})
