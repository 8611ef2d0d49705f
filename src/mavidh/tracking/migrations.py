"""Configs and overrides that were written for a released version, in today's names.

Stored runs and users' own YAML files name classes by their path. When a class that `conf/` names moves, or a
setting is renamed, add it here.
"""

import re
from typing import Any

_MOVED_TARGETS = {
    f"mavidh.{old}": f"mavidh.{new}"
    for old, new in {
        "data.cohen.load_cohen": "data.sources.cohen.load_cohen",
        "data.hannover.load_hannover": "data.sources.hannover.load_hannover",
        "training.augment.Augmentation": "training.segmenter.augmentation.Augmentation",
        "training.distil.Lessons": "training.distillation.fit.Distillation",
        "training.findings.AsExtracted": "training.severity.findings.AsExtracted",
        "training.neural_head.NeuralHead": "training.severity.neural_head.classifier.NeuralHead",
        "training.rated_findings.RatedFindings": "training.severity.rated_findings.RatedFindings",
        "training.segmenter.LungUnet": "training.segmenter.network.LungUnet",
        "training.segmenter.Segmenter": "training.segmenter.module.SegmenterModule",
        "training.student.Student": "training.distillation.network.Student",
    }.items()
}
# The key `student.lessons`, at the start of an override or of an interpolation.
_LESSONS = re.compile(r"(^[+~]*|\$\{)student\.lessons(?=[.=}]|$)")


def migrate_config(config: dict[str, Any]) -> dict[str, Any]:
    """A copy of `config` with today's `_target_`s and keys. A current config comes back equal.

    Where a config has a setting under both names, the old name's value wins: it comes from a user's file,
    which was composed over today's defaults.
    """
    config = _migrate_node(config)
    student, sweep = config.get("student"), config.get("sweep")
    if isinstance(student, dict) and "lessons" in student:
        old, new = student.pop("lessons"), student.get("distillation")
        student["distillation"] = new | old if isinstance(old, dict) and isinstance(new, dict) else old
    if isinstance(sweep, dict) and isinstance(sweep.get("space"), dict):
        sweep["space"] = {migrate_override(key): values for key, values in sweep["space"].items()}
    return config


def migrate_override(text: str) -> str:
    """A command-line override with today's key: `student.lessons.steps=5` as `student.distillation.steps=5`.

    Any other argument comes back as it is.
    """
    return _LESSONS.sub(r"\1student.distillation", text)


def _migrate_node(node: Any, key: object = None) -> Any:
    if isinstance(node, dict):
        return {name: _migrate_node(value, name) for name, value in node.items()}
    if isinstance(node, list):
        return [_migrate_node(value) for value in node]
    if isinstance(node, str) and key == "_target_":
        return _MOVED_TARGETS.get(node, node)
    if isinstance(node, str) and "${" in node:
        return migrate_override(node)
    return node
