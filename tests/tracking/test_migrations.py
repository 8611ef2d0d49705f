"""Configs of the released commit cdf0973 still name things that exist."""

import copy
import inspect
import json
import tarfile
from pkgutil import resolve_name

import pytest
from harness import CHECKOUT

from mavidh.tracking.migrations import migrate_config, migrate_override
from mavidh.tracking.runs import Run

# Every `_target_` of mavidh's in that commit's conf/, with the arguments that it was given there.
RELEASED = {
    "data.cohen.load_cohen": "data_dir",
    "data.hannover.load_hannover": "data_dir",
    "data.labels.given": "",
    "data.labels.icu_outcome": "",
    "data.labels.rated_severe": "brixia_at_least",
    "data.mask_sets.load_folder": "images masks patients includes_heart",
    "data.mask_sets.load_nlm": "data_dir",
    "data.mask_sets.load_v7": "data_dir",
    "data.phantoms.write_phantom_study": "seed training_patients validation_patients",
    "data.table.load_table": "csv columns",
    "training.augment.Augmentation": "degrees scale shift gamma haze flatten abdomen lettering noise mirror",
    "training.distil.Lessons": "steps batch_size learning_rate",
    "training.extractors.backbone.Backbone": "model layers size",
    "training.extractors.densenet.Pathologies": "weights",
    "training.extractors.zones.ZoneStatistics": "size",
    "training.findings.AsExtracted": "",
    "training.neural_head.NeuralHead": "hidden steps learning_rate weight_decay seed",
    "training.rated_findings.RatedFindings": "penalty mirror",
    "training.segmenter.LungUnet": "encoder pretrained depth decoder_channels",
    "training.segmenter.Segmenter": "learning_rate weight_decay first_size network augment",
    "training.student.Student": "model pretrained size width",
}
OLD = {
    "student": {
        "network": {"_target_": "mavidh.training.student.Student", "size": 192},
        "lessons": {"_target_": "mavidh.training.distil.Lessons", "steps": 5},
    }
}
NEW = {
    "student": {
        "network": {"_target_": "mavidh.training.distillation.network.Student", "size": 192},
        "distillation": {"_target_": "mavidh.training.distillation.fit.Distillation", "steps": 5},
    }
}


def targets(node):
    """Each `_target_` in a config, with the names of its arguments."""
    if isinstance(node, dict):
        if "_target_" in node:
            yield node["_target_"], [name for name in node if not name.startswith("_")]
        for value in node.values():
            yield from targets(value)


def assert_callable(target, arguments):
    inspect.signature(resolve_name(target)).bind_partial(**dict.fromkeys(arguments))


@pytest.mark.parametrize("target", RELEASED)
def test_a_released_target_is_imported_and_takes_its_arguments(target):
    config = migrate_config({"part": {"_target_": f"mavidh.{target}"}})
    assert_callable(config["part"]["_target_"], RELEASED[target].split())
    assert migrate_config(config) == config


def test_every_target_in_the_released_store_is_imported_and_takes_its_arguments():
    with tarfile.open(CHECKOUT / "tests/released/store-1.tar.xz") as archive:
        configs = [
            json.load(archive.extractfile(file)) for file in archive if file.name.endswith("/config.json")
        ]
    found = [pair for config in configs for pair in targets(migrate_config(config))]
    assert len(found) > 10
    for target, arguments in found:
        assert_callable(target, arguments)


def test_lessons_become_distillation_in_a_copy():
    given = copy.deepcopy(OLD)
    assert migrate_config(given) == NEW == migrate_config(NEW)
    assert given == OLD


def test_a_users_old_setting_wins_over_todays_default():
    composed = {"student": {"distillation": {"steps": 1000, "batch_size": 16}, "lessons": {"steps": 5}}}
    assert migrate_config(composed) == {"student": {"distillation": {"steps": 5, "batch_size": 16}}}


def test_a_sweeps_space_and_interpolations_follow_the_setting():
    def config(name):
        return {
            "run_name": f"steps-${{student.{name}.steps}}",
            "sweep": {"space": {f"student.{name}.steps": "5,10", "scorer.C": "1,2"}},
        }

    assert migrate_config(config("lessons")) == config("distillation")


def test_a_target_inside_a_list_is_migrated():
    assert migrate_config({"parts": [OLD["student"]["network"]]}) == {"parts": [NEW["student"]["network"]]}


@pytest.mark.parametrize(
    "config",
    [
        {},
        {"student": None, "sweep": None},
        {"student": {}, "sweep": {"space": None}},
        {"scorer": {"_target_": "my_parts.Student", "lessons": 3, "class_weight": {0: 1, 1: 2}}},
        {"name": "student.lessons", "run_name": "mavidh.training.student.Student"},
    ],
)
def test_anything_else_is_left_alone(config):
    assert migrate_config(config) == config


@pytest.mark.parametrize(
    "form",
    [
        "student.%s.steps=5",
        "+student.%s.x=1,2",
        "++student.%s.steps=5",
        "~student.%s",
        "student.%s={steps:5}",
    ],
)
def test_an_overrides_key_is_renamed(form):
    assert (
        migrate_override(form % "lessons") == form % "distillation" == migrate_override(form % "distillation")
    )


@pytest.mark.parametrize(
    "text",
    ["-m", "student=mobilenet", "name=student.lessons", "+student.lessons_seen=2", "+my.student.lessons=2"],
)
def test_other_arguments_are_left_alone(text):
    assert migrate_override(text) == text


def test_a_stored_config_is_read_in_todays_names(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run = Run.create("released", None, config=OLD, tags={})
    assert run.config() == NEW
    assert json.loads(run.read("config.json")) == OLD
