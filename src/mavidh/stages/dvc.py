"""The stages as DVC runs them: settings from params.yaml, and results copied to where DVC tracks them."""

import contextlib
import json
import os
import re
from pathlib import Path

import yaml

from mavidh.errors import MavidhError
from mavidh.evaluation.tables import OUT_OF_FOLD, SCORES
from mavidh.inference.bundle import sha256
from mavidh.project import project_root
from mavidh.registry.evidence import OTHER_OUTCOME
from mavidh.stages.cache import damage
from mavidh.stages.dvc_outputs import keep_cached, md5_tags, restore_cached, write_plots
from mavidh.stages.hydra_config import compose_params, read_params
from mavidh.stages.printing import show_run
from mavidh.stages.runner import Runner
from mavidh.stages.segmenter import segmenter_folder, trained_segmenter
from mavidh.stages.settings import Settings
from mavidh.tracking.runs import SEGMENTER_RUN, Run, close_abandoned_runs
from mavidh.tracking.transfer import export_run, import_run

_OUTPUTS = ("data.yaml", "segmenter", "features", "model", "validation")  # in the order they are made
# Each is a column of `dvc exp show`, so there are few. MLflow has the rest.
_METRICS = re.compile(
    r"segmenter/test_dice|cv/(auroc|(?!score_)\w+_spearman)"
    r"|validation/(auroc(_low|_high)?|ap_films/auroc|refusal_rate)"
)


def run_stage(name: str) -> None:
    workspace = Path.cwd()
    if not (workspace / "dvc.yaml").is_file():
        raise MavidhError("There is no dvc.yaml here: `mavidh stage` runs at the top of a checkout.")
    params = workspace / "params.yaml"
    if name == "prepare" and "DVC_EXP_NAME" not in os.environ:  # `dvc exp run` has composed it, with its -S
        compose_params(workspace / "conf", params)
    (out := workspace / "pipeline").mkdir(exist_ok=True)
    stages = {
        "prepare": _prepare,
        "train-segmenter": _train_segmenter,
        "extract": _extract,
        "fit": _fit,
        "evaluate": _evaluate,
    }
    # A queued experiment's workspace is a copy, without the data that relative paths lead to.
    with contextlib.chdir(project_root()):
        if (settings := read_params(params)).analysis:
            raise MavidhError("This experiment has no stages: start it with `mavidh run`.")
        stages[name](settings, out)


def _prepare(settings: Settings, out: Path) -> None:
    runner = Runner(settings)
    runner.prepare()
    # params.yaml may name an alias or a scale's file, and so stay as it was when what they hold changes.
    resolved = {name: settings.config[name] for name in ("take", "task", "scales")}
    (out / "data.yaml").write_text(yaml.safe_dump(runner.data.tags() | resolved))
    if settings.take.segmenter:
        key = sha256(runner.segmenter.graph)
    else:
        restore_cached(settings.cache, out / "segmenter")  # one that was pulled may still serve
        key = segmenter_folder(settings, runner.data).name
    (out / "segmenter.key").write_text(f"{key}\n")


def _train_segmenter(settings: Settings, out: Path) -> None:
    close_abandoned_runs()
    runner = Runner(settings)
    runner.cross_validate_segmenter()
    runner.train_segmenter(registers=False)
    segmenter = runner.segmenter
    if segmenter.run:
        keep_cached(settings.cache, out / "segmenter", segmenter.folder)
        export_run(segmenter.run, out / "segmenter" / "run")
        _name_outputs(segmenter.run, out, "segmenter")
    else:
        (out / "segmenter").mkdir(exist_ok=True)
        (out / "segmenter" / "taken_from.txt").write_text(f"{segmenter.record.taken_from}\n")
    _write_metrics(segmenter.record.metrics, "segmenter/", settings, out / "segmenter.json")


def _extract(settings: Settings, out: Path) -> None:
    runner = tracked_runner(settings, out)
    runner.extract()
    trained = [
        part.folder
        for part in (runner.networks.screen, runner.networks.features)
        if not part.record.taken_from
    ]
    stores = [] if settings.take.severity else [runner.extracted.store.folder]
    (out / "features").mkdir(exist_ok=True)
    keep_cached(settings.cache, out / "features", *trained, *stores)


def _fit(settings: Settings, out: Path) -> None:
    close_abandoned_runs()
    restore_cached(settings.cache, out / "features")
    run = tracked_runner(settings, out).fit()
    if experiment := os.environ.get("DVC_EXP_NAME"):
        run.set_tags({"mlflow.runName": experiment, "dvc.experiment": experiment})
    export_run(run, out / "model")
    if run.has(OUT_OF_FOLD):
        write_plots(out / "model" / OUT_OF_FOLD, run.logged_metrics.get("threshold"), out / "model")
    _name_outputs(run, out, "model")
    _write_metrics(run.metrics, "cv/", settings, out / "fit.json")
    show_run(run)


def _evaluate(settings: Settings, out: Path) -> None:
    restore_cached(settings.cache, out / "features")
    runner = tracked_runner(settings, out)
    run = import_run(out / "model", {SEGMENTER_RUN: runner.segmenter.run.id} if runner.segmenter.run else {})
    runner.evaluate(run)
    folder = run.download("validation", out)
    run.download("report.html", folder)
    other_outcome = run.tags.get(OTHER_OUTCOME) == "True"
    write_plots(out / SCORES, None if other_outcome else run.logged_metrics.get("threshold"), folder)
    _name_outputs(run, out, "validation")
    _write_metrics(run.metrics, "validation/", settings, out / "evaluate.json")


def tracked_runner(settings: Settings, out: Path) -> Runner:
    """With the weights that DVC tracks, which may have been pulled, rather than any that this cache holds."""
    if settings.take.segmenter:
        return Runner(settings)
    (folder,) = restore_cached(settings.cache, out / "segmenter")
    if found := damage(folder):  # weights trained here and now would not be the ones that dvc.lock names
        raise MavidhError(f"{found}. Make it again with `dvc repro --force --single-item train-segmenter`.")
    run = import_run(out / "segmenter" / "run", {})
    _name_outputs(run, out, "segmenter")
    return Runner(settings, segmenter=trained_segmenter(folder, run))


def _name_outputs(run: Run, out: Path, last: str) -> None:
    run.set_tags(md5_tags([out / name for name in _OUTPUTS[: _OUTPUTS.index(last) + 1]]))


def _write_metrics(logged: dict[str, float], prefix: str, settings: Settings, file: Path) -> None:
    of_the_task = re.compile(
        rf"(cv/{settings.task.target}_|validation/{settings.task.target}/)(mae|pearson|kappa)"
    )
    metrics = {
        name: value
        for name, value in sorted(logged.items())
        if name.startswith(prefix) and (_METRICS.fullmatch(name) or of_the_task.fullmatch(name))
    }
    file.write_text(json.dumps(metrics, indent=2) + "\n")
