"""Write a bundle from its parts, and log it in a run."""

import json
import shutil
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from mavidh import __version__
from mavidh.data.phantoms import draw_phantom
from mavidh.inference.bundle import MANIFEST, open_bundle, seal
from mavidh.inference.known_answer import record_answer, write_phantom
from mavidh.inference.manifest import Manifest
from mavidh.inference.pipeline import Pipeline
from mavidh.registry.evidence import TASK, TASK_KIND
from mavidh.serving.locate import BUNDLE
from mavidh.stages.parts import LEARNT, Learnt, ReadyPart
from mavidh.tasks.task import Task
from mavidh.tracking.provenance import VERSION, git_state
from mavidh.tracking.runs import Run


def task_tags(task: Task) -> dict[str, str]:
    return {TASK: task.scale.name if task.scale else task.kind, TASK_KIND: task.kind}


def lineage(run: Run, **facts: Any) -> dict[str, Any]:
    return {VERSION: __version__, "run": run.id, **git_state(), **facts}


def has_bundle(run: Run) -> bool:
    return run.has(f"{BUNDLE}/{MANIFEST}")


def log_bundle(run: Run, draft: Manifest, parts: Mapping[str, ReadyPart], also_learnt: Learnt) -> Manifest:
    """The run also gets the metrics that its taken parts came with."""
    records = {name: part.record for name, part in parts.items()}
    draft = replace(draft, parts=records, int8=any(record.int8 for record in records.values()))
    learnt = {name: part.learnt for name, part in parts.items()} | dict(also_learnt)
    for part in parts.values():
        run.log_metrics(part.record.metrics if part.record.taken_from else {})
    with TemporaryDirectory() as scratch, TemporaryDirectory() as aside:
        folder = Path(scratch)
        for file in (file for part in parts.values() for file in part.files):
            shutil.copyfile(file, folder / file.name)
        (folder / LEARNT).write_text(json.dumps(learnt))
        phantom = draw_phantom(0, severity=0.4)
        write_phantom(folder, phantom.pixels, phantom.mask)
        record_answer(Pipeline(folder, draft=draft), folder)
        seal(folder, draft)
        manifest = open_bundle(folder)
        # The manifest goes last, so that an interrupted upload does not pass for a bundle.
        (folder / MANIFEST).rename(Path(aside, MANIFEST))
        run.log_folder(folder, BUNDLE)
        run.log_folder(Path(aside), BUNDLE)
    return manifest
