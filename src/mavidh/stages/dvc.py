"""The stages as DVC runs them: settings from params.yaml, and results copied to where DVC tracks them."""

import contextlib
import json
import os
import re
from pathlib import Path

from hydra import compose, initialize_config_dir
from omegaconf import DictConfig, OmegaConf

from mavidh.errors import MavidhError
from mavidh.project import project_root
from mavidh.registry.evidence import OTHER_OUTCOME
from mavidh.stages.cache import damage
from mavidh.stages.dvc_outputs import keep_cached, md5_tags, restore_cached, write_plots
from mavidh.stages.extract import extract
from mavidh.stages.left_out import count_left_out
from mavidh.stages.prepare import Data, prepare
from mavidh.stages.screen import train_screen
from mavidh.stages.segmenter import TrainedSegmenter, cross_validate_segmenter, segmenter_key, train_segmenter
from mavidh.text_table import show_metrics
from mavidh.tracking.runs import Run, close_abandoned_runs
from mavidh.tracking.transfer import export_run, import_run

_OUTPUTS = ("data.yaml", "segmenter", "features", "model", "validation")  # in the order they are made
_HEADLINES = re.compile(
    r"segmenter/test_dice|cv/(auroc|brixia_spearman)|validation/(auroc(_low|_high)?|ap_films/auroc|refusal_rate)"
)


def run_stage(name: str) -> str:
    """Gives a line for the terminal."""
    workspace = Path.cwd()
    if not (workspace / "dvc.yaml").is_file():
        raise MavidhError("There is no dvc.yaml here: `mavidh stage` runs at the top of a checkout.")
    if name == "prepare" and "DVC_EXP_NAME" not in os.environ:  # `dvc exp run` has composed it, with its -S
        _compose(workspace)
    cfg = DictConfig(OmegaConf.load(workspace / "params.yaml"))
    if "analysis" in cfg:
        raise MavidhError("This experiment has no stages: start it with `mavidh run`.")
    (out := workspace / "pipeline").mkdir(exist_ok=True)
    stage = {
        "prepare": _prepare,
        "train-segmenter": _train_segmenter,
        "extract": _extract,
        "fit": _fit,
        "evaluate": _evaluate,
    }[name]
    # A queued experiment's workspace is a copy, without the data that relative paths lead to.
    with contextlib.chdir(project_root()):
        return stage(cfg, prepare(cfg), out)


def _compose(workspace: Path) -> None:
    with initialize_config_dir(str(workspace / "conf"), version_base="1.3"):
        cfg = compose("pipeline")
    OmegaConf.resolve(cfg)
    OmegaConf.save(cfg, workspace / "params.yaml")


def _prepare(cfg: DictConfig, data: Data, out: Path) -> str:
    count_left_out(data.dropped)
    OmegaConf.save(data.tags(), out / "data.yaml")
    (out / "segmenter.key").write_text(f"{segmenter_key(cfg, data)}\n")
    return "\n".join(f"{part}: {name}, {len(getattr(data, part))} films" for part, name in data.names.items())


def _train_segmenter(cfg: DictConfig, data: Data, out: Path) -> str:
    close_abandoned_runs()
    if cfg.segmenter_folds:
        cross_validate_segmenter(cfg, data)
    segmenter = train_segmenter(cfg, data)
    keep_cached(cfg, out / "segmenter", segmenter.folder)
    export_run(segmenter.run, out / "segmenter" / "run")
    _name_outputs(segmenter.run, out, "segmenter")
    return _report(segmenter.run, "segmenter/", out / "segmenter.json")


def _extract(cfg: DictConfig, data: Data, out: Path) -> str:
    extracted = extract(cfg, data, _segmenter(cfg, out).folder)
    screen = train_screen(cfg, data).parent
    keep_cached(cfg, out / "features", screen, extracted.graph.parent, extracted.store.folder)
    return f"{len(extracted.films)} labelled or rated films have {extracted.layout.width} features each."


def _fit(cfg: DictConfig, data: Data, out: Path) -> str:
    from mavidh.evaluation.tables import OUT_OF_FOLD
    from mavidh.stages.fit import fit

    close_abandoned_runs()
    restore_cached(cfg, out / "features")
    run = fit(cfg, data, _segmenter(cfg, out))
    if experiment := os.environ.get("DVC_EXP_NAME"):
        run.set_tags({"mlflow.runName": experiment, "dvc.experiment": experiment})
    export_run(run, out / "model")
    write_plots(out / "model" / OUT_OF_FOLD, run.metrics["threshold"], out / "model")
    _name_outputs(run, out, "model")
    return _report(run, "cv/", out / "fit.json")


def _evaluate(cfg: DictConfig, data: Data, out: Path) -> str:
    from mavidh.evaluation.tables import SCORES
    from mavidh.stages.evaluate import evaluate
    from mavidh.stages.fit import SEGMENTER_RUN

    restore_cached(cfg, out / "features")
    run = import_run(out / "model", {SEGMENTER_RUN: _segmenter(cfg, out).run.id})
    evaluate(run, cfg.evaluation)
    folder = run.download("validation", out)
    run.download("report.html", folder)
    write_plots(out / SCORES, None if run.tags[OTHER_OUTCOME] == "True" else run.metrics["threshold"], folder)
    _name_outputs(run, out, "validation")
    return _report(run, "validation/", out / "evaluate.json")


def _segmenter(cfg: DictConfig, out: Path) -> TrainedSegmenter:
    """The weights that DVC tracks, which may have been pulled, rather than any that this cache holds."""
    (folder,) = restore_cached(cfg, out / "segmenter")
    if found := damage(folder):  # weights trained here and now would not be the ones that dvc.lock names
        raise MavidhError(f"{found}. Make it again with `dvc repro --force --single-item train-segmenter`.")
    run = import_run(out / "segmenter" / "run", {})
    _name_outputs(run, out, "segmenter")
    return TrainedSegmenter(folder, run)


def _name_outputs(run: Run, out: Path, last: str) -> None:
    run.set_tags(md5_tags([out / name for name in _OUTPUTS[: _OUTPUTS.index(last) + 1]]))


def _report(run: Run, prefix: str, file: Path) -> str:
    """A few metrics, since each is a column of `dvc exp show`. MLflow has the rest."""
    logged = sorted(run.metrics.items())
    metrics = {
        name: value for name, value in logged if name.startswith(prefix) and _HEADLINES.fullmatch(name)
    }
    file.write_text(json.dumps(metrics, indent=2) + "\n")
    return show_metrics(run.id, metrics)
