"""Fine-tune the severity network, or an ensemble and its student, unless the result is at hand."""

import json
import shutil
from dataclasses import asdict, dataclass
from functools import cached_property, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

import pandas as pd
from hydra.core.utils import env_override

from mavidh.evaluation.metrics.objectives import HELD_OUT
from mavidh.evaluation.report.plotting import save
from mavidh.inference.bundle import sha256
from mavidh.inference.features import EXTRACTOR
from mavidh.inference.lungs import LungFinder, finder_files
from mavidh.inference.manifest import FeatureLayout, Part
from mavidh.serving.connection import retry_environment
from mavidh.stages.cache import build_once, digest
from mavidh.stages.code import code_digest, code_tags, target_digests
from mavidh.stages.epochs import Pruned, Pruner, log_epoch, placed_under
from mavidh.stages.left_out import count_left_out, left_out_of, log_left_out
from mavidh.stages.lung_examples import choose_films, cut_out_lungs, lungs_size
from mavidh.stages.network_settings import MemberSettings, NetworkSettings
from mavidh.stages.parts import ReadyPart, part_folder, read_learnt, record_learnt
from mavidh.stages.prepare import Data
from mavidh.stages.settings import Settings
from mavidh.tracking.descriptions import describe_by_figures
from mavidh.tracking.runs import FAILURE, KEY, Run
from mavidh.training.severity.fine_tuning.examples import Examples
from mavidh.training.severity.learnt_heads import LearntHeads
from mavidh.training.severity.model import Targets, rated_targets

if TYPE_CHECKING:
    import torch

    from mavidh.training.severity.fine_tuning.network import Ensemble, RatingNetwork

_ABOUT, _CURVES, _WEIGHTS, _REPORT = "about.json", "curves.json", "weights.pt", "report"


def network_experiment(settings: Settings) -> str:
    return f"{settings.name}-network"


def check_network(settings: Settings, data: Data) -> str:
    """A digest of its pretrained weights and code. A mistake should not wait for the segmenter to train."""
    assert settings.network
    targets, found = rated_targets(data.training, settings.task, data.scales), []
    for member in settings.network.trained.values():
        network = build_member(member, targets)
        member.module.build(network=network, targets=targets)
        found += [
            network.backbone.weights_digest(),
            *target_digests(member.backbone, member.layers, member.module),
        ]
    return digest(found)


def build_member(member: MemberSettings, targets: Targets) -> RatingNetwork:
    from pytorch_lightning import seed_everything

    seed_everything(member.seed, verbose=False)
    return member.layers.build(backbone=member.backbone.build(), targets=targets)


@dataclass(frozen=True)
class FineTuning:
    """`finder` is the folder of the segmenter and the screen. Each network is kept under `members`.

    `pretrained` is what `check_network` gives.
    """

    settings: Settings
    network: NetworkSettings
    data: Data
    finder: Path
    members: Path
    pretrained: str

    def part(self) -> tuple[ReadyPart, FeatureLayout]:
        """The features part, whose folder also holds its `LearntHeads`. It is trained in a run of its own."""
        sources = self.data.sources["ratings"], self.data.sources.get("masks"), self.settings.split
        labels = self.network.student and self.settings.labels  # a student learns from the unlabelled too
        recipe = digest(
            sources, labels, self.network, self.pretrained, self.settings.cv.seed, self._shared_key
        )
        masks = self.data.tables.get("masks", pd.DataFrame(columns=["film_digest"]))
        eligible = [*self._films["digest"], *masks["film_digest"]]
        folder = part_folder(self.settings.cache / "features", f"network-{recipe}", self._films_key, eligible)
        build_once(folder, partial(self._train_and_export, folder.name))
        about = json.loads((folder / _ABOUT).read_bytes())
        run = Run.latest(network_experiment(self.settings), folder.name)
        part = ReadyPart(
            [folder / EXTRACTOR], list(read_learnt(folder).values()), Part(metrics=about["metrics"]), run
        )
        return part, FeatureLayout(**about["layout"])

    def train(self, run: Run, pruner: Pruner | None = None) -> tuple[Ensemble, dict[str, float]]:
        """What is to be served, and its figures on held-out patients, in a run that the caller ends."""
        from mavidh.evaluation.analyses.fine_tuning import learning_curves
        from mavidh.training.severity.fine_tuning.fit import predict
        from mavidh.training.severity.fine_tuning.network import Ensemble

        (examples, refused), targets, members = self._examples, self._targets, self.network.members
        log_left_out(pd.concat([self.data.dropped, refused]), run)
        # Trials are compared epoch by epoch, which only their first networks can be.
        ensemble = Ensemble(
            [self._member(name, member, run, None if name else pruner) for name, member in members.items()]
        )
        if student := self.network.trained.get("student"):
            ensemble = Ensemble([self._member("student", student, run, None, teacher=ensemble)])
        held_out = examples[examples.films["held_out"]]
        measured = held_out.measure(targets, *predict(ensemble, held_out, targets, self._device))
        run.log_metrics(metrics := {HELD_OUT + name: value for name, value in measured.items()})
        curves = {
            name: run.history(name)
            for name in run.logged_metrics
            if name.startswith("network/") and name not in metrics
        }
        with TemporaryDirectory() as scratch:
            save(learning_curves(curves), figure := Path(scratch, "learning_curves.png"))
            run.log_file(figure)
        return ensemble, metrics

    def _train_and_export(self, key: str, folder: Path) -> None:
        from mavidh.evaluation.analyses.fine_tuning import report_opacity_map
        from mavidh.training.export.network import write_extractor

        settings, tags = self.settings, {**self.data.tags(), **code_tags(), KEY: key}
        name = f"{self.network.backbone.root['model']}-{digest(key)[:6]}"
        # A finished run describes other weights, such as those of a cache that was deleted since.
        interrupted = Run.latest(experiment := network_experiment(settings), key, finished=False)
        with (interrupted or Run.create(experiment, name, config=settings.config, tags=tags)).active() as run:
            ensemble, metrics = self.train(run)
            films = self._examples[0].films
            learnt = films[
                ~films["held_out"] & (films["is_rated"] | films["has_map"] | bool(self.network.student))
            ]
            width, has_map = write_extractor(ensemble, folder / EXTRACTOR), bool(learnt["has_map"].any())
            if has_map:
                assert settings.preprocess
                masks = self.data.masks
                test = masks[
                    (masks["split"] == "test")
                    & (masks["opacities"] != "")
                    & ~masks["patient"].isin(learnt["patient"])
                ]
                finder = LungFinder(self.finder, settings.preprocess)
                metrics |= report_opacity_map(finder, folder / EXTRACTOR, test, folder / _REPORT)
                run.log_metrics(metrics)
                run.log_folder(folder / _REPORT)
            describe_by_figures(run, "A network that is fine-tuned to rate lungs.")
        LearntHeads(ensemble.findings(), self._targets.columns, self._targets.scales).save(folder)
        layout = FeatureLayout(width, [], by_zone=True, fine_tuned=True, opacity_map=has_map)
        (folder / _ABOUT).write_text(json.dumps({"layout": asdict(layout), "metrics": metrics}))
        record_learnt(folder, learnt)

    def _member(
        self,
        name: str,
        member: MemberSettings,
        run: Run,
        pruner: Pruner | None,
        teacher: Ensemble | None = None,
    ) -> RatingNetwork:
        """Its curves are logged under `network/NAME/`, whether it is trained now or was before."""
        import torch

        from mavidh.training.severity.fine_tuning.fit import Schedule, fine_tune, label_by_teacher
        from mavidh.training.severity.fine_tuning.module import MONITOR

        rename = partial(placed_under, name)

        def train(folder: Path) -> None:
            examples, logged = self._examples[0], max(run.history(rename(MONITOR)), default=0)
            if teacher:
                examples = label_by_teacher(teacher, examples, self._targets, self._device)
            with env_override(retry_environment()):  # for the processes of `trainer=ddp`
                fine_tune(
                    member.module.build(network=network, targets=self._targets),
                    examples,
                    self._targets,
                    Schedule(member.epochs, member.films_per_epoch, member.batch_size, member.unrated_share),
                    title=f"Fine-tuning {name or 'the network'}",
                    seed=member.seed,
                    checkpoints=folder / "checkpoints",
                    watcher=partial(log_epoch, run, logged, pruner, MONITOR, under=name),
                    trainer_options=dict(self.settings.trainer),
                    loader_workers=self.settings.loader_workers,
                )
            if reason := run.tags.get(FAILURE):
                shutil.rmtree(folder)
                raise Pruned(reason)
            torch.save(network.state_dict(), folder / _WEIGHTS)
            curves = (MONITOR, "network/train_loss", "network/validation_loss")
            (folder / _CURVES).write_text(json.dumps({curve: run.history(rename(curve)) for curve in curves}))
            shutil.rmtree(folder / "checkpoints")

        network = build_member(member, self._targets)
        weights = [source.weights_digest() for source in (network.backbone, teacher) if source]
        key = digest(member, weights, self._films_key, self._shared_key)
        run.set_tags({f"{KEY}.{name or 'network'}": key})  # so that `mavidh clean` keeps its weights
        folder = build_once(self.members / key, train, resumable=True)
        network.load_state_dict(torch.load(folder / _WEIGHTS))
        for curve, points in json.loads((folder / _CURVES).read_bytes()).items():
            for epoch in points.keys() - map(str, run.history(rename(curve))):
                run.log_metrics({rename(curve): points[epoch]}, step=int(epoch))
        return network

    @cached_property
    def _device(self) -> torch.device:
        from mavidh.training.precision import fastest_device

        return fastest_device(self.settings.trainer.accelerator, self.settings.trainer.first_device)

    @cached_property
    def _films(self) -> pd.DataFrame:
        return choose_films(self.settings, self.data)

    @cached_property
    def _targets(self) -> Targets:
        return rated_targets(self.data.training, self.settings.task, self.data.scales)

    @cached_property
    def _examples(self) -> tuple[Examples, pd.DataFrame]:
        """The lungs to learn from, and the rows of the films that were refused."""
        examples, refusals = cut_out_lungs(self.settings, self._films, self.finder)
        count_left_out(refused := left_out_of("network", self._films, refusals))
        return examples, refused

    @cached_property
    def _films_key(self) -> str:
        columns = ["digest", "opacity_digest", "patient", "held_out", *self._targets.ratings]
        return digest(self._films.filter(columns).to_csv())

    @cached_property
    def _shared_key(self) -> str:
        """Of what every member depends on, beside its own settings and its films."""
        targets = [
            target
            for member in self.network.trained.values()
            for target in (member.backbone, member.layers, member.module)
        ]
        code = code_digest(__name__), *sorted(set(target_digests(*targets)))
        finder = [*map(sha256, finder_files(self.finder))]
        ratings = self._targets.columns, self._targets.scales  # not the task, which changes no weight
        lungs = finder, self.settings.preprocess, lungs_size(self.network)
        return digest(lungs, ratings, self.settings.trainer, code)
