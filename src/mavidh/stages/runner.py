"""The one runner of the stages, for the command line, DVC, sweeps and reruns."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np

from mavidh.data.problems import skipping_hint
from mavidh.errors import MavidhError
from mavidh.evaluation.tables import OUT_OF_FOLD, parse_table
from mavidh.inference.bundle import sha256
from mavidh.inference.manifest import FeatureLayout
from mavidh.registry.backup import back_up
from mavidh.registry.evidence import versions_of
from mavidh.registry.versions import register_segmenter
from mavidh.stages.assemble import bundle_fitted, bundle_taken, check_fits
from mavidh.stages.bundle import has_bundle, task_tags
from mavidh.stages.cache import digest
from mavidh.stages.code import code_digest, code_tags, target_digests
from mavidh.stages.epochs import Pruner
from mavidh.stages.evaluate import changed_data, check_evaluation, evaluate
from mavidh.stages.extract import Extracted, Networks, export_extractor, extract
from mavidh.stages.fine_tune import FineTuning, check_network
from mavidh.stages.fit import Validated, log_validation, severity_model, unlearnt_scales, validate
from mavidh.stages.left_out import count_left_out, list_left_out, log_left_out
from mavidh.stages.lung_examples import check_held_out
from mavidh.stages.parts import ReadyPart
from mavidh.stages.prepare import Data, check, prepare
from mavidh.stages.printing import show_report, show_run
from mavidh.stages.register import register
from mavidh.stages.screen import finder_folder, train_screen
from mavidh.stages.segmenter import cross_validate_segmenter, train_segmenter, validation_metrics
from mavidh.stages.settings import Settings
from mavidh.stages.student import check_student, train_student
from mavidh.stages.taken import StoredModel, registered_segmenter
from mavidh.tasks.scale import is_rated
from mavidh.tracking.descriptions import describe_by_figures
from mavidh.tracking.runs import COMMAND, KEY, NETWORK_RUN, SEGMENTER_RUN, TRIAL, Run, close_abandoned_runs
from mavidh.training.severity.findings import FindingsLearner
from mavidh.training.severity.frozen_features import FrozenFeatures
from mavidh.training.severity.learnt_heads import LearntHeads
from mavidh.training.severity.model import MIN_PATIENTS

# The sections that each result does not depend on. Any other, one of the user's own too, is taken to count.
_AFTER_FINDINGS = ("scorer", "chosen", "run_name")
_AFTER_NETWORKS = (*_AFTER_FINDINGS, "findings")
_AFTER_FINDER = (*_AFTER_NETWORKS, "preprocess", "network", "extractor", "student")
_AFTER_PREPARE = (*_AFTER_FINDER, "segmenter", "trainer", "screen")
_COVERED_BY_HASHES = ("data", "data_dir", "masks", "split", "start_from", "take")
_OF_THE_RUN = ("name", "run_name", "register", "cache_dir", "chosen")
_HARMLESS = (*_OF_THE_RUN, "loader_workers", "segmenter_folds", "evaluation")


class Memo:
    """The latest results, in memory. A sweep's trials share one, so that each repeats only its own work."""

    def __init__(self, size: int = 32):
        self._size, self._results = size, dict[str, Any]()

    def once[Result](self, compute: Callable[[], Result], *inputs: Any) -> Result:
        key = digest(inputs)
        result = self._results.pop(key) if key in self._results else compute()
        self._results = dict([*self._results.items(), (key, result)][-self._size :])
        return result


class Runner:
    """The properties are results, each made when it is first needed. The methods are stages, which print.

    `segmenter` takes the place of the one that the settings lead to.
    """

    def __init__(self, settings: Settings, *, memo: Memo | None = None, segmenter: ReadyPart | None = None):
        self.settings, self._memo, self._given_segmenter = settings, memo or Memo(), segmenter

    @classmethod
    def of(cls, run: Run) -> Self:
        """With the settings that the run logged."""
        if command := run.tags.get(COMMAND):
            raise MavidhError(f"The run {run.id} has no settings to repeat. It was made by: {command}")
        return cls(Settings.parse(run.config()))

    def run(self, command: str) -> None:
        """A command of the command line, with whatever must come before it."""
        if command == "check":
            self.check()
            return
        self.prepare()
        if command == "prepare":
            return
        close_abandoned_runs()
        if command in ("run", "evaluate"):
            check_evaluation(self.settings, self.data)
        self.cross_validate_segmenter()
        if command == "train-segmenter":
            self.train_segmenter(registers=self.settings.registers)
        elif command == "extract":
            self.extract()
        elif command == "fit":
            show_run(self.fit())
        else:
            run = self.fit(reuse=command != "run")
            if command != "register":
                self.evaluate(run)
            if command == "register" or (command == "run" and self.settings.registers):
                register(run)

    def check(self) -> None:
        examination, notes = check(self.settings)
        problems = examination.problems
        list_left_out(examination.prepared.dropped)
        print(*notes, "\n".join(map(str, problems)) or "No problems found.", sep="\n")
        if problems:
            count = f"{len(problems)} problem{'s' * (len(problems) > 1)}"
            raise MavidhError(f"The data has {count}.{skipping_hint(problems)}")

    def prepare(self) -> None:
        for role, name in self.data.names.items():
            films = self.data.tables[role]
            print(f"{role}: {name}, {len(films)} films of {films['patient'].nunique()} patients", flush=True)
        count_left_out(self.data.dropped)
        for note in self.data.notes:
            print(note)
        if (network := self.settings.network) and not self.fine_tunes:
            print(
                f"Under {network.min_patients} patients are rated (network.min_patients), so nothing is"
                " fine-tuned: the frozen extractor is used. Its own recipe is"
                " `network=none preprocess.standardize=true`."
            )
        for model in dict.fromkeys(model for _, model in self.settings.take if model):
            print(
                f"taken from {model}: {', '.join(part for part, its in self.settings.take if its == model)}"
            )

    def cross_validate_segmenter(self) -> None:
        if self.settings.segmenter_folds:
            show_run(cross_validate_segmenter(self.settings, self.data))

    def train_segmenter(self, *, registers: bool) -> None:
        if (run := self.segmenter.run) is None:
            print("The segmenter is taken, so there is none to train.")
            return
        show_run(run)
        if registers:
            version = register_segmenter(run, self.segmenter.graph, self.settings.name)
            print(f"Registered {self.settings.name}-segmenter version {version}.")

    def extract(self) -> None:
        if self.settings.take.severity:
            print("The severity model is taken, so no training film needs features.")
            return
        films, width = len(self.extracted.films), self.networks.layout.width
        print(f"{films} labelled or rated films have {width} features each.")

    def fit(self, *, reuse: bool = False) -> Run:
        """A new run with a bundle. With `reuse`, the newest with these settings, data, weights and code."""
        settings = self.settings
        key = digest(self.recipe_key, sha256(self.segmenter.graph))
        if reuse and (run := Run.latest(settings.name, key)):
            return run
        # First, so that a failure among the networks leaves no failed run of the scorer.
        networks, source = self.networks, self._taken("severity")
        extracted = None if source else self.extracted
        tags = {**self.tags, **self._parts_tags(), KEY: key}
        with Run.create(settings.name, settings.run_name, config=settings.config, tags=tags).active() as run:
            if source:
                log_left_out(self.data.dropped, run)
                bundle_taken(settings, self.data, networks, source, run)
            elif extracted:
                log_validation(self.validated, extracted, self.data.scales, run)
                bundle_fitted(settings, self.data, networks, extracted, self.validated, run)
            run.log_figures(self._parts_metrics())
            describe_by_figures(run, "A severity model that is fitted, and not yet evaluated.")
        return run

    def evaluate(self, run: Run) -> None:
        evaluate(self.settings, self.data, run)
        for version in versions_of(run.id):
            back_up(version)
        show_report(run)

    def try_severity_model(self, run: Run) -> None:
        """Cross-validate within a run that the caller starts and ends. `ensure_bundle` does the rest."""
        run.set_tags(self._parts_tags())
        log_validation(self.validated, self.extracted, self.data.scales, run)
        run.log_metrics(validation_metrics(self.segmenter))

    def try_network(self, run: Run, pruner: Pruner | None = None, members: Path | None = None) -> None:
        """Fine-tune within a run that the caller starts and ends. `members` takes the cache's place."""
        self.fine_tuning(members).train(run, pruner)

    def fine_tuning(self, members: Path | None = None) -> FineTuning:
        if not (self.settings.network and self.fine_tunes):
            raise MavidhError(
                "This run fine-tunes no network: give it one, as in network=vit, and rated patients."
            )
        finder = finder_folder(self.settings.cache, [*self.segmenter.files, *self.screen.files])
        return FineTuning(
            self.settings,
            self.settings.network,
            self.data,
            finder,
            members or self.settings.cache / "network",
            self._pretrained(),
        )

    @classmethod
    def ensure_bundle(cls, run: Run) -> None:
        """A trial gets its bundle when that is first needed, if it still gives the scores that it logged."""
        if has_bundle(run):
            return
        if TRIAL not in run.tags or not run.has(OUT_OF_FOLD):
            raise MavidhError(
                f"The run {run.id} holds no scorer: name a finished run of `fit`, or a trial of one."
            )
        runner = cls.of(run)
        if changed := changed_data(runner.data, run):
            raise MavidhError(f"The data has changed since the trial {run.id} ran ({changed}); fit again.")
        logged, scores = parse_table(run.read(OUT_OF_FOLD))["score"], runner.validated.table["score"]
        if len(logged) != len(scores) or not np.allclose(logged, scores, atol=1e-4, equal_nan=True):
            raise MavidhError(
                f"Code or weights have changed the scores since the trial {run.id} ran; fit again."
            )
        metrics = runner._parts_metrics()
        run.log_metrics({name: metrics[name] for name in metrics.keys() - run.metrics.keys()})
        bundle_fitted(runner.settings, runner.data, runner.networks, runner.extracted, runner.validated, run)

    @cached_property
    def data(self) -> Data:
        return self._once("data", lambda: prepare(self.settings), _AFTER_PREPARE)

    @cached_property
    def fine_tunes(self) -> bool:
        films, network = self.data.training, self.settings.network
        rated = films["patient"][is_rated(films, self.data.scales)].nunique()
        return network is not None and rated >= max(network.min_patients, network.folds, MIN_PATIENTS)

    @cached_property
    def tags(self) -> dict[str, str]:
        """What every run of these settings is tagged with."""
        data = self._once("tags", self.data.tags, _AFTER_PREPARE)
        return {**data, **code_tags(), **task_tags(self.settings.task)}

    @cached_property
    def recipe_key(self) -> str:
        """Of all that a fit depends on, but the weights that training ends with.

        It builds what the settings name, so that a mistake or missing weights do not wait for the segmenter.
        """
        settings, recipe = self.settings, (self.settings.labels, self.settings.findings, self.settings.scorer)
        for target in filter(None, recipe):
            target.build()
        check_student(settings)
        sources = {part: self._taken(part) for part in ("screen", "features", "severity")}
        if severity := sources["severity"]:
            check_fits(severity, sources["features"])
        taken = {part: source and source.manifest.checksum for part, source in sources.items()}
        extractor = None
        if settings.network and self.fine_tunes:
            self._check_held_out()
            extractor = self._pretrained()
        elif not sources["features"]:
            extractor = self._frozen_extractor()[0].folder.name
        rest = settings.without(*_COVERED_BY_HASHES, *_HARMLESS)
        return digest(
            self.data.hashes(), rest, taken, extractor, code_digest(__name__), target_digests(*recipe)
        )

    @cached_property
    def segmenter(self) -> ReadyPart:
        return self._given_segmenter or self._once("segmenter", self._find_segmenter, _AFTER_FINDER)

    @cached_property
    def screen(self) -> ReadyPart:
        source = self._taken("screen")
        return source.part("screen") if source else train_screen(self.settings, self.data)

    @cached_property
    def learner(self) -> FindingsLearner:
        assert self.settings.findings
        if self.fine_tunes:
            assert self.settings.network
            return LearntHeads.load(self.networks.features.folder, self.settings.network.head_steadiness)
        return self.settings.findings.build()

    @cached_property
    def networks(self) -> Networks:
        return self._once("networks", self._find_networks, _AFTER_NETWORKS)

    @cached_property
    def extracted(self) -> Extracted:
        return self._once(
            ("extracted", self.learner.views),
            lambda: extract(self.settings, self.data, self.networks, self.learner),
            _AFTER_NETWORKS,
        )

    @cached_property
    def validated(self) -> Validated:
        model, scorer = self._once("model", self._severity_model, _AFTER_FINDINGS), self.settings.scorer
        model = replace(model, classifier=scorer and scorer.build())
        return validate(self.settings, model, self.extracted.films, self.extracted.seen)

    def _once[Result](
        self, result: object, compute: Callable[[], Result], later_sections: tuple[str, ...]
    ) -> Result:
        return self._memo.once(compute, result, self.settings.without(*later_sections))

    def _taken(self, part: str) -> StoredModel | None:
        uri, cache = getattr(self.settings.take, part), self.settings.cache
        return self._memo.once(lambda: StoredModel.fetch(uri, cache), uri, cache) if uri else None

    def _find_segmenter(self) -> ReadyPart:
        if (uri := self.settings.take.segmenter) and (part := registered_segmenter(uri, self.settings.cache)):
            return part
        source = self._taken("segmenter")
        return source.part("segmenter") if source else train_segmenter(self.settings, self.data)

    def _find_networks(self) -> Networks:
        settings, segmenter, screen = self.settings, self.segmenter, self.screen
        if source := self._taken("features"):
            return Networks(
                screen, segmenter, source.part("features"), source.layout, source.manifest.preprocessing
            )
        assert settings.preprocess
        if self.fine_tunes:
            self._check_held_out()
            return Networks(screen, segmenter, *self.fine_tuning().part(), settings.preprocess)
        features, layout = self._frozen_extractor()
        if settings.student:
            finder = finder_folder(settings.cache, [*segmenter.files, *screen.files])
            features = train_student(settings, self.data, finder, features.graph, layout)
        return Networks(screen, segmenter, features, layout, settings.preprocess)

    def _check_held_out(self) -> None:
        self._once("held out", lambda: check_held_out(self.settings, self.data), _AFTER_NETWORKS)

    def _pretrained(self) -> str:
        return self._memo.once(lambda: check_network(self.settings, self.data), self.settings.network)

    def _frozen_extractor(self) -> tuple[ReadyPart, FeatureLayout]:
        target, cache = self.settings.extractor, self.settings.cache
        assert target
        return self._memo.once(lambda: export_extractor(target, cache), target, cache)

    def _severity_model(self) -> FrozenFeatures:
        extracted, scales = self.extracted, self.data.scales
        model = severity_model(
            self.learner,
            self.settings.task,
            extracted.features,
            extracted.films,
            self.networks.layout,
            scales,
        )
        for line in unlearnt_scales(model, extracted.films, scales):
            print(line, flush=True)
        return model

    def _parts_tags(self) -> dict[str, str]:
        runs = {SEGMENTER_RUN: self.segmenter.run, NETWORK_RUN: self.networks.features.run}
        return {tag: run.id for tag, run in runs.items() if run}

    def _parts_metrics(self) -> dict[str, float]:
        of_parts = self.segmenter.record.metrics | self.networks.features.record.metrics
        return of_parts | {"data/dropped": len(self.data.dropped)}
