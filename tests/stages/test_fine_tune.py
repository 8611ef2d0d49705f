"""A fine-tuned network, from its settings to its answers."""

import contextlib
import io
import json
import shutil
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pytest
from harness import CANDIDATE, QUICK_EVALUATION, SMALL_DEMO, cli, run_of

import mavidh
from mavidh.data.phantoms import draw_phantom, write_phantom_study
from mavidh.errors import MavidhError
from mavidh.evaluation.tables import OUT_OF_FOLD, parse_table
from mavidh.imaging.alterations import ALTERATIONS
from mavidh.imaging.masks import dice
from mavidh.inference.drift import REFERENCE
from mavidh.stages import epochs
from mavidh.stages.clean import Cleaning
from mavidh.stages.lung_examples import check_held_out, choose_films
from mavidh.stages.runner import Runner
from mavidh.tasks.scale import Scale
from mavidh.tracking.runs import TRIAL, Run
from mavidh.tracking.store import client, experiment_id
from mavidh.training.severity.fine_tuning.network import Ensemble

BRIEF = ("network.epochs=3", "network.films_per_epoch=32")


@pytest.fixture(scope="module")
def settings(trained_project, tmp_path_factory):
    """The mask set is other phantoms than the training cohort's, as a public one is."""
    write_phantom_study(
        folder := tmp_path_factory.mktemp("masks"), seed=3, training_patients=16, validation_patients=0
    )
    masks = [f"++masks.source.{kind}={folder / kind}" for kind in ("images", "masks", "opacities")]
    return *SMALL_DEMO, f"cache_dir={trained_project / 'outputs'}", *masks, *QUICK_EVALUATION, "network=tiny"


@pytest.fixture(scope="module")
def store(settings, tmp_path_factory):
    folder = tmp_path_factory.mktemp("fine-tuned")
    with contextlib.chdir(folder):
        return folder, run_of(cli("run", *settings, "evaluation.controls=[silhouette]"))


@pytest.fixture
def run(store, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(store[0], tmp_path / "project"))
    return store[1]


def test_it_learns_and_is_judged_only_on_patients_that_it_has_not_seen(run):
    films, metrics = parse_table(run.read(OUT_OF_FOLD)), run.metrics
    judged = films.dropna(subset="predicted_extent")
    assert judged["patient"].nunique() == 5 and films["score"].notna().equals(
        films["predicted_extent"].notna()
    )
    assert not set(judged["signature"]) & set(Runner.of(run).networks.features.learnt)
    # The first is from torch, and the second from the exported graph.
    assert metrics["network/held_out_extent_mae"] == pytest.approx(metrics["cv/extent_mae"], abs=0.03)
    assert metrics["validation/brixia/pearson"] > 0.9 > metrics["cv/brixia/control_silhouette/spearman"]
    assert "fine-tuned once" in run.read("report.html").decode()

    reference = json.loads(run.read(f"bundle/{REFERENCE}"))
    assert reference["films"] == len(Runner.of(run).data.training) > len(judged)

    network = Run(run.tags["mavidh.network_run"])
    assert list(network.history("network/validation_error")) == list(range(1, 7))
    assert network.has("learning_curves.png") and network.has("opacity_map.png")
    cli("promote", "gate.min_auroc_low=null", "gate.min_cv_auroc=null")


def test_its_heads_can_be_steadied_without_training_it_again(run, settings):
    output = cli("run", *settings, "network.head_steadiness.altered=4")
    assert "Fine-tuning" not in output.out + output.err
    assert run_of(output).metrics["validation/brixia/pearson"] > 0.85
    phantoms = [draw_phantom(910 + number, severity=number / 12).pixels for number in range(12)]

    def move(version):
        model = mavidh.load(f"models:/mavidh-demo/{version}")
        plain, bright = (
            model.score_many(each) for each in (phantoms, map(ALTERATIONS["brighter"], phantoms))
        )
        return np.mean(
            [
                abs(one.ratings["brixia"] - two.ratings["brixia"])
                for one, two in zip(plain, bright, strict=True)
            ]
        )

    assert move(2) < 0.8 * move(1)


def test_clean_keeps_the_weights_of_a_versions_network(run, trained_project):
    key = Run(run.tags["mavidh.network_run"]).tags["mavidh.key.network"]
    cleaning = Cleaning.find(trained_project / "outputs", days=0, unfinished=True)
    assert (trained_project / "outputs/network" / key / "weights.pt").exists()
    assert cleaning.entries and f"network/{key}" not in {entry.name for entry in cleaning.entries}


def test_it_maps_opacity_and_gives_each_lungs_share(run, films):
    model, phantom = mavidh.load(CANDIDATE), draw_phantom(900, severity=0.55)
    # A small patch is the harder to outline, and counts less when all pixels are pooled.
    assert 1 > run.metrics["opacity_map/test_pooled_dice"] > run.metrics["opacity_map/test_dice"] > 0.7
    # With a frame and on its side, so that the map must be laid back on the picture as it was given.
    answer = model.score(np.rot90(np.pad(phantom.pixels, 30)))
    assert dice(answer.opacity.mask(), np.rot90(np.pad(phantom.opaque, 30))) > 0.75
    for side, half in (("right", np.s_[:, :128]), ("left", np.s_[:, 128:])):
        assert answer.involvement[side] == pytest.approx(
            phantom.opaque[half].sum() / phantom.mask[half].sum(), abs=0.2
        )
    opaque, lungs = (np.rot90(found.mask(), -1)[30:-30, 30:-30] for found in (answer.opacity, answer.lungs))
    shares = {
        "right": opaque[:, :128].sum() / lungs[:, :128].sum(),
        "left": opaque[:, 128:].sum() / lungs[:, 128:].sum(),
    }
    assert answer.involvement == pytest.approx(shares, abs=0.02)

    command = ("score", *films, "--model", CANDIDATE, "--output", "scores.csv", "--explain", "explained")
    for _ in range(2):  # the second replaces the first's table
        cli(*command)
    assert pd.read_csv("scores.csv")["involved_left"].is_monotonic_increasing


def test_another_scorer_or_task_reuses_it(run, settings, phantoms, monkeypatch):
    monkeypatch.delattr("pytorch_lightning.Trainer.fit")
    assert "2 finished" in cli("fit", *settings, "-m", "scorer=logistic,tree").out
    assert (
        run_of(cli("fit", *settings, "task=extent")).tags["mavidh.network_run"]
        == run.tags["mavidh.network_run"]
    )
    own = (
        "data=table",
        f"data.csv={phantoms / 'validation.csv'}",
        "task=extent",
        f"start_from={CANDIDATE}",
        "cv.folds=3",
    )
    assert run_of(cli("run", *own, *QUICK_EVALUATION, "name=ward")).metrics["cv/extent_pearson"] > 0.85
    assert "involved_right" in cli("score", next(phantoms.glob("images/*")), "--model", "models:/ward/1").out

    # On the patients that it learnt from, a new head's cross-validation would flatter it.
    seen = (
        *own,
        f"data.training.csv={phantoms / 'training.csv'}",
        f"data.validation.csv={phantoms / 'validation.csv'}",
    )
    again = run_of(cli("fit", *(setting for setting in seen if not setting.startswith("data.csv"))))
    assert again.metrics["cv/patients"] == 5


def test_it_is_trained_again_when_its_pretrained_weights_change(run, settings, monkeypatch):
    monkeypatch.delattr("pytorch_lightning.Trainer.fit")
    monkeypatch.setattr("mavidh.training.extractors.base.Extractor.weights_digest", lambda _: "other")
    with pytest.raises(AttributeError, match="fit"):
        Runner.of(run).networks  # noqa: B018


def test_the_held_out_patients_are_checked_before_any_training(run):
    runner = Runner.of(run)
    # As when only a cohort that is reported on has the scale.
    data = replace(runner.data, scales=[*runner.data.scales, Scale.read("mrale")])
    films, training = choose_films(runner.settings, data), data.training
    check_held_out(runner.settings, data)
    label = (~training["patient"].isin(films["patient"][films["held_out"]])).astype(float)
    tables = data.tables | {"training": training.assign(label=label, went_icu=label)}
    with pytest.raises(MavidhError, match=r"do not differ in label.*network.fold"):
        check_held_out(runner.settings, replace(data, tables=tables))


def test_an_ensemble_is_distilled_into_one_network_that_gives_each_lungs_rating(
    run, settings, phantoms, films, monkeypatch
):
    rows = pd.read_csv(phantoms / "training.csv")
    for side, zones in (("right", "^brixia_[abc]$"), ("left", "^brixia_[def]$")):
        rows[f"mrale_{side}"] = rows.filter(regex=zones).sum(axis=1)
    rows.assign(file=[phantoms / file for file in rows["file"]]).to_csv("lungs.csv", index=False)
    both = (
        *settings,
        "data.training.csv=lungs.csv",
        f"take.screen={CANDIDATE}",
        "+network.ensemble.wide.layers.width=48",
    )
    ensemble = run_of(cli("fit", *both))
    student = run_of(cli("fit", *both, "+network.student.layers.width=16"))
    models = [mavidh.load(f"runs:/{made.id}") for made in (ensemble, student)]
    assert [model.manifest.layout.width for model in models] == [6 * 80, 6 * 16]
    assert student.metrics["cv/mrale_spearman"] > 0.85
    assert len(Run(student.tags["mavidh.network_run"]).history("network/wide/train_loss")) == 6

    scores = pd.read_csv(io.StringIO(cli("score", *films, "--model", f"runs:/{student.id}").out))
    assert scores["mrale"].to_numpy() == pytest.approx(scores["mrale_right"] + scores["mrale_left"], abs=1e-4)
    assert "mrale_contribution" in scores and "mrale_right_contribution" not in scores

    # A student is trained again when its teachers' weights change, though no setting has.
    monkeypatch.delattr("pytorch_lightning.Trainer.fit")
    train = partial(Runner.of(student).try_network, Run(student.tags["mavidh.network_run"]))
    train()
    monkeypatch.setattr(Ensemble, "weights_digest", lambda _: "other")
    with pytest.raises(AttributeError, match="fit"):
        train()


def test_too_few_ratings_leave_the_extractor_frozen_and_a_mistake_is_named(run, settings):
    assert "the frozen extractor is used" in cli("fit", *settings, "network.min_patients=21").out
    mistakes = {
        "extractor=resnet": "unless network=none",
        "network.fold=4": "must be under network.folds",
        "network.epochs=0": "network.epochs must be",
        "+network.student.epocs=3": "network.student.epocs is not a setting",
        "network.backbone.model=resnet1": "timm could not load",
    }
    for setting, cause in mistakes.items():
        assert cause in cli("fit", *settings, setting, status=2).err
    assert (
        "no network to rank"
        in cli("fit", *settings, "network=none", "sweep.objective=network/held_out_error", "-m", status=2).err
    )


@pytest.mark.slow
def test_an_interrupted_network_goes_on_in_its_run_to_the_same_weights(run, settings, monkeypatch):
    def interrupt(*arguments, **options):
        if arguments[4] == 2:
            raise InterruptedError
        return epochs.log_epoch(*arguments, **options)

    with monkeypatch.context() as patch:
        patch.setattr("mavidh.stages.fine_tune.log_epoch", interrupt)
        cli("extract", *settings, *BRIEF, status=2)
    (stopped,) = client().search_runs([experiment_id("mavidh-demo-network")], "status = 'FAILED'")
    resumed = run_of(cli("fit", *settings, *BRIEF))
    assert resumed.tags["mavidh.network_run"] == stopped.info.run_id
    assert len(client().get_metric_history(stopped.info.run_id, "network/train_loss")) == 3
    repeat = Run(cli("rerun", stopped.info.run_id, status=(0, 1)).out.split()[1])
    assert repeat.metrics["network/held_out_error"] == resumed.metrics["network/held_out_error"]


@pytest.mark.slow
def test_a_sweep_prunes_a_weak_network_and_sees_no_test_film(run, settings):
    rates = "network.module.learning_rate=5e-3,4e-3,6e-3,1e-9"
    shown = cli(
        "fit",
        *settings,
        "-m",
        rates,
        "sweep.objective=network/held_out_error",
        "sweep.prune_after=0.5",
        "network.films_per_epoch=240",
    ).out
    assert "3 finished, 1 pruned" in shown
    assert "2 finished" in cli("fit", *settings, *BRIEF, "sweep=severity", "sweep.trials=2").out
    trials = client().search_runs([experiment_id("mavidh-demo-network")], f"tags.`{TRIAL}` != ''")
    assert len(trials) == 6 and all(
        name.startswith("network/") for trial in trials for name in trial.data.metrics
    )


@pytest.mark.slow
def test_two_processes_fine_tune_one_network(run, settings, monkeypatch):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    trainer = ("trainer=ddp", "trainer.accelerator=cpu", "trainer.precision=32-true", "network.batch_size=8")
    # The segmenter has a test of its own under DDP.
    rest = [setting for setting in settings if not setting.startswith("segmenter.")]
    made = run_of(cli("fit", *rest, *trainer, "take.segmenter=1"))
    curve = Run(made.tags["mavidh.network_run"]).history("network/validation_error")
    assert list(curve) == list(range(1, 7))
    assert 0.15 > curve[6] == pytest.approx(made.metrics["network/held_out_error"], abs=1e-3)
