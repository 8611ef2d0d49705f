"""Make a run's model: fit the severity model on the whole training cohort, or take it, and bundle it."""

from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from mavidh.data.film_content import film_bytes
from mavidh.errors import MavidhError
from mavidh.evaluation.analyses.margins import fit_margins
from mavidh.evaluation.metrics.out_of_fold import cross_validated_intervals
from mavidh.evaluation.report.figures import preprocessing_steps
from mavidh.evaluation.report.plotting import save
from mavidh.imaging.preprocess import isolate
from mavidh.inference.bundle import sha256
from mavidh.inference.features import EXTRACTOR
from mavidh.inference.manifest import Manifest, Part
from mavidh.stages.bundle import lineage, log_bundle
from mavidh.stages.extract import Extracted, Networks
from mavidh.stages.fit import Validated
from mavidh.stages.parts import CALIBRATION, ReadyPart
from mavidh.stages.prepare import Data
from mavidh.stages.quantise import quantise_networks
from mavidh.stages.reference import training_reference
from mavidh.stages.settings import Settings
from mavidh.stages.taken import StoredModel
from mavidh.tracking.runs import Run


def bundle_fitted(
    settings: Settings, data: Data, networks: Networks, extracted: Extracted, validated: Validated, run: Run
) -> None:
    films, targets = extracted.films, validated.model.targets
    fitted = validated.model.fit(films)
    with TemporaryDirectory() as scratch:
        head, int8, figures = (Path(scratch, name) for name in ("head", "int8", "figures"))
        head.mkdir()
        fitted.export(head)
        training_reference(settings, data, networks, extracted, validated.out_of_fold).write(head)
        metrics = cross_validated_intervals(validated.table, settings.task)
        severity = ReadyPart(sorted(head.iterdir()), sorted(films["signature"]), Part(metrics=metrics))
        served = (
            quantise_networks(settings, data, networks, fitted, films, run, int8)
            if settings.int8
            else networks
        )

        lungs = extracted.store.finder.find(film_bytes(next(films.itertuples())))
        # Masked even where the model's view is not, since a name may be burnt in beside the lungs.
        steps, _ = isolate(
            lungs.film.pixels, lungs.weights, lungs.box, replace(networks.preprocessing, mask=True)
        )
        save(preprocessing_steps(lungs.weights, steps), figures / "preprocessing.png")
        run.log_folder(figures)
        facts = {
            "name": settings.name,
            "seed": settings.seed,
            "labels": settings.labels.root,
            "phantoms": bool(settings.data.generate),
        }
        draft = Manifest(
            networks.preprocessing,
            targets.findings,
            validated.threshold,
            lineage(run, **facts, **data.tags()),
            task=targets.task,
            scales=targets.scales,
            head_columns=targets.columns,
            margins=fit_margins(validated.table, targets.scales),
            layout=networks.layout,
        )
        log_bundle(run, draft, served.parts | {"severity": severity}, {})


def check_fits(severity: StoredModel, features: StoredModel | None) -> None:
    """A head means nothing on other features than those that it was fitted to."""
    if features is None or (
        sha256(features.bundle / EXTRACTOR) != sha256(severity.bundle / EXTRACTOR)
        or features.manifest.preprocessing != severity.manifest.preprocessing
    ):
        raise MavidhError(
            f"The severity model of {severity.pipeline.label} reads that model's features:"
            " give take.features the same model."
        )


def bundle_taken(settings: Settings, data: Data, networks: Networks, source: StoredModel, run: Run) -> None:
    """With the `source`'s task, threshold and calibration, which belong to its severity model."""
    facts = {
        "name": settings.name,
        "seed": settings.seed,
        "labels": source.labels,
        "phantoms": source.is_of_phantoms,
        **data.tags(),
    }
    draft = replace(source.manifest, lineage=lineage(run, **facts), layout=networks.layout)
    calibration = {name: learnt for name, learnt in source.learnt.items() if name == CALIBRATION}
    run.log_metrics({} if draft.threshold is None else {"threshold": draft.threshold})
    log_bundle(run, draft, networks.parts | {"severity": source.part("severity")}, calibration)
