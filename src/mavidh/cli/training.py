"""The commands that take Hydra's overrides: `run`, and each of its stages."""

import re
import shlex
from functools import partial
from typing import TYPE_CHECKING, Any

from mavidh.cli.hydra_app import run_with_hydra
from mavidh.cli.signals import exit_on_signals
from mavidh.errors import MavidhError, redact
from mavidh.text_table import show_metrics

if TYPE_CHECKING:
    from mavidh.tracking.runs import Run

_HEADLINES = re.compile(
    r"segmenter/(test_dice.*|best_validation_dice)|cv/(auroc|projection_auroc|brixia_spearman|(extent|opacity)_mae)"
    r"|int8/.*_kept|tree/.*accuracy|leak_free/(validation/auroc|tree/validation_accuracy)"
    r"|validation\w*/(((ap_films|control_\w+|peer_\w+)/)?auroc|refused|trend/follows)"
)


def main(command: str, arguments: list[str]) -> int:
    run_ids = [each for each in arguments if re.fullmatch(r"[0-9a-f]{32}", each)]
    if command in ("evaluate", "register") and run_ids:
        if len(run_ids) < len(arguments):
            raise MavidhError(f"A run has its own settings, so `mavidh {command} RUN` takes no overrides.")
        from mavidh.stages.fit import ensure_bundle
        from mavidh.tracking.runs import Run

        with exit_on_signals():
            for run in [Run.get(each) for each in run_ids]:
                ensure_bundle(run)
                {"evaluate": _evaluate, "register": _register}[command](run)
    else:
        run_with_hydra(partial(_task, command), command, arguments)
    return 0


def _task(command: str, cfg: Any) -> None:
    if "analysis" in cfg:  # it needs no images, and trains and registers nothing
        from mavidh.paper.analysis import analyse

        run = analyse(cfg)
        _show(run)
        return

    from mavidh.data.problems import skipping_hint
    from mavidh.stages.left_out import count_left_out, list_left_out
    from mavidh.stages.prepare import check, prepare

    if command == "check":
        examination = check(cfg)
        problems = examination.problems
        list_left_out(examination.prepared.dropped)
        print("\n".join(map(str, problems)) or "No problems found.")
        if problems:
            count = f"{len(problems)} problem{'s' * (len(problems) > 1)}"
            raise MavidhError(f"The data has {count}.{skipping_hint(problems)}")
        return
    data = prepare(cfg)
    for part, name in data.names.items():
        films = getattr(data, part)
        print(f"{part}: {name}, {len(films)} films of {films['patient'].nunique()} patients", flush=True)
    count_left_out(data.dropped)
    if command != "prepare":
        _train(command, cfg, data)


def _train(command: str, cfg: Any, data: Any) -> None:
    from mavidh.registry.versions import register_segmenter
    from mavidh.stages.evaluate import check_evaluation
    from mavidh.stages.extract import extract
    from mavidh.stages.fit import fit, fitted_run
    from mavidh.stages.segmenter import cross_validate_segmenter, train_segmenter
    from mavidh.tracking.runs import close_abandoned_runs

    close_abandoned_runs()
    if command in ("run", "evaluate"):
        check_evaluation(cfg, data)
    if cfg.segmenter_folds:
        _show(cross_validate_segmenter(cfg, data))
    if command == "train-segmenter":
        segmenter = train_segmenter(cfg, data)
        _show(segmenter.run)
        if cfg.register:
            version = register_segmenter(segmenter.run, segmenter.graph, cfg.name)
            print(f"Registered {cfg.name}-segmenter version {version}.")
    elif command == "extract":
        extracted = extract(cfg, data, train_segmenter(cfg, data).folder)
        print(f"{len(extracted.films)} labelled or rated films have {extracted.layout.width} features each.")
    elif command == "fit":
        run = fit(cfg, data)
        _show(run)
    else:
        run = fit(cfg, data) if command == "run" else fitted_run(cfg, data)
        if command != "register":
            _evaluate(run, cfg.evaluation)
        if command == "register" or (command == "run" and cfg.register):
            _register(run)


def _evaluate(run: "Run", settings: Any = None) -> None:
    from mavidh.stages.evaluate import evaluate

    evaluate(run, settings)
    _show(run)
    print(f"report: {redact(run.artifacts_uri)}/report.html")


def _register(run: "Run") -> None:
    from mavidh.stages.register import register

    name, version = register(run)
    print(f"Registered {name} version {version} as models:/{name}@candidate")
    print(f"To make it the champion: {shlex.join(['mavidh', 'promote', version, '--model', name])}")


def _show(run: "Run") -> None:
    print(
        show_metrics(run.id, {name: each for name, each in run.metrics.items() if _HEADLINES.fullmatch(name)})
    )
