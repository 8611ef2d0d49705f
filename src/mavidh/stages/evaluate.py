"""Score the validation cohort with a run's bundle, and add the results to that run."""

from pathlib import Path
from tempfile import TemporaryDirectory

from omegaconf import DictConfig, OmegaConf

from mavidh.data.outcome import Outcome
from mavidh.errors import MavidhError
from mavidh.evaluation.cross_validation import projection_score
from mavidh.evaluation.report.card import Card, write_report
from mavidh.evaluation.tables import OUT_OF_FOLD, parse_table
from mavidh.inference.manifest import Manifest
from mavidh.inference.pipeline import Pipeline
from mavidh.registry.evidence import OTHER_OUTCOME, OUTCOME
from mavidh.serving.locate import BUNDLE
from mavidh.stages.comparators import brought, cohen, densenet_weights
from mavidh.stages.controls import refit_controls
from mavidh.stages.left_out import count_left_out, left_out_of
from mavidh.stages.prepare import Data, prepare
from mavidh.stages.served_scores import served_scores
from mavidh.stages.settings import build, plain
from mavidh.tracking.runs import Run, flatten
from mavidh.tracking.store import client, experiment_id

_CONTROLS = ("blacked_out", "silhouette")
_LEAST = {"resamples": 100, "cases": 0, "timelines": 0}
_RECIPE = ("preprocess", "extractor", "student", "findings", "labels", "scorer", "cv")


def evaluate(run: Run, settings: DictConfig | None = None) -> None:
    """The config is the one that the run logged, with `settings` in place of its `evaluation`."""
    out_of_fold = parse_table(run.read(OUT_OF_FOLD))
    cfg = OmegaConf.create(run.config() | ({"evaluation": plain(settings)} if settings else {}))
    data, tags = prepare(cfg), run.tags
    if changed := [name for name, value in data.tags().items() if tags.get(name) != value]:
        raise MavidhError(
            f"The data has changed since the run {run.id} was fitted ({changed[0]}); fit again."
        )
    check_evaluation(cfg, data)
    outcome = Outcome.of(data.validation, build(cfg.labels))
    print(outcome, flush=True)
    films, controls = data.validation.assign(label=outcome.labels), {}
    with TemporaryDirectory() as scratch:
        bundle, folder = run.download(BUNDLE, Path(scratch)), Path(scratch, "results")
        pipeline = Pipeline(bundle)
        films = films.join([served_scores(cfg, bundle, pipeline, films), brought(cfg.evaluation, films)])
        unlabelled = films["label"].isna().map({True: "not labelled"})
        count_left_out(
            left_out_of("evaluation", films, films["reason"].where(films["score"].isna(), unlabelled))
        )
        films = films.assign(**cohen(cfg, films))
        if films["projection"].ne("").any():
            films["control_projection"] = projection_score(films)
        for view, tables in refit_controls(cfg, bundle, data, out_of_fold).items():
            controls[f"control_{view}"], films[f"control_{view}"] = tables
        card = _card(run, cfg, data, pipeline.manifest, outcome)
        metrics = write_report(folder, card, films, out_of_fold, controls, plain(cfg.evaluation))
        run.log_folder(folder)
        run.set_tags({OUTCOME: outcome.judged_on, OTHER_OUTCOME: str(not outcome.as_trained)})
        run.log_metrics(metrics)  # last, since they are what tells an evaluated run


def check_evaluation(cfg: DictConfig, data: Data) -> None:
    """A bad setting or comparator should not wait for the training to end."""
    settings = plain(cfg.evaluation)
    for name, least in _LEAST.items():
        if not isinstance(settings[name], int) or settings[name] < least:
            raise MavidhError(
                f"evaluation.{name} must be a whole number from {least} up, not {settings[name]}."
            )
    if not isinstance(settings["controls"], list) or not set(settings["controls"]) <= set(_CONTROLS):
        raise MavidhError(f"evaluation.controls must be a list, of any of: [{','.join(_CONTROLS)}].")
    if not isinstance(settings["comparators"], dict):
        raise MavidhError("A comparator needs a name, as in +evaluation.comparators.reader=scores.csv.")
    densenet_weights(cfg.evaluation)
    brought(cfg.evaluation, data.validation)


def _card(run: Run, cfg: DictConfig, data: Data, manifest: Manifest, outcome: Outcome) -> Card:
    tags = run.tags
    query = (
        f"tags.`data.validation_hash` = '{data.hashes()['validation']}' and metrics.`validation/films` > 0"
    )
    evaluated = client().search_runs([experiment_id(cfg.name)], query, max_results=50_000)
    return Card(
        name=cfg.name,
        run_name=tags["mlflow.runName"],
        manifest=manifest,
        recipe={step: flatten({step: plain(cfg[step])}) for step in _RECIPE if cfg.get(step)},
        data={part: (name, getattr(data, part)) for part, name in data.names.items()},
        dropped=data.dropped,
        segmenter_dice=run.metrics["segmenter/test_dice"],
        phantoms="generate" in cfg.data,
        recipes_evaluated=len(
            {each.get("mavidh.key") for each in (tags, *(one.data.tags for one in evaluated))}
        ),
        refused_in_training=int(run.metrics["cv/refused"]),
        outcome=outcome,
    )
