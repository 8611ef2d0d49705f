"""Load and check the data, and remove leaks."""

import json
from annotationlib import Format
from dataclasses import asdict, dataclass, replace
from inspect import signature
from pathlib import Path
from typing import Any

import pandas as pd

from mavidh.data.checks.examination import Examination, faults_remain, prepare_data
from mavidh.data.cohort import Cohort
from mavidh.data.hashes import table_hash
from mavidh.data.mask_sets import MaskSet
from mavidh.data.mask_sets.files import mask_paths
from mavidh.data.splits import split_cohort, split_masks
from mavidh.registry.evidence import VALIDATION
from mavidh.stages.cache import build_once, digest
from mavidh.stages.code import code_digest, target_digests
from mavidh.stages.settings import Settings
from mavidh.stages.target import Target
from mavidh.tasks.scale import Scale

_FAULTY_FILES = "faulty_files.parquet"
_ABOUT = "about.json"


@dataclass(frozen=True)
class Data:
    """Tables of films, by role: "training", each cohort that is reported on, and "masks" if there are any."""

    tables: dict[str, pd.DataFrame]  # the mask set's has each film's `split`
    names: dict[str, str]
    dropped: pd.DataFrame  # what was left out, and why
    scales: list[Scale]  # that any cohort is rated on
    sources: dict[str, str]  # digests of "training" and "masks" before their overlap was removed
    notes: list[str]  # of columns and tables that were not read

    @property
    def training(self) -> pd.DataFrame:
        return self.tables["training"]

    @property
    def validation(self) -> pd.DataFrame:
        return self.tables[VALIDATION]

    @property
    def masks(self) -> pd.DataFrame:
        return self.tables["masks"]

    @property
    def reports(self) -> dict[str, pd.DataFrame]:
        """The cohorts that are reported on, with the validation cohort first."""
        return {role: films for role, films in self.tables.items() if role not in ("training", "masks")}

    def hashes(self) -> dict[str, str]:
        """Of each table's image content and values, wherever its files lie."""
        return {role: table_hash(films) for role, films in self.tables.items()}

    def tags(self) -> dict[str, str]:
        names = {f"data.{role}": name for role, name in self.names.items()}
        return names | {f"data.{role}_hash": value for role, value in self.hashes().items()}


@dataclass(frozen=True)
class _Loaded:
    training: Cohort
    validation: Cohort
    masks: MaskSet | None
    also_train: list[Cohort]
    also_report: dict[str, Cohort]

    @property
    def cohorts(self) -> list[Cohort]:
        return [self.training, self.validation, *self.also_train, *self.also_report.values()]

    @property
    def notes(self) -> list[str]:
        return list(dict.fromkeys(note for cohort in self.cohorts for note in cohort.notes))

    def arguments(self, settings: Settings) -> dict[str, Any]:
        """Of `Examination` and `prepare_data`."""
        return vars(self) | {
            "folds": settings.cv.folds,
            "labels": settings.labels.build(),
            "task": settings.task,
        }


def check(settings: Settings) -> tuple[Examination, list[str]]:
    """The data's examination, and notes on the columns and tables that were not read."""
    loaded = _load(settings)
    return Examination(**loaded.arguments(settings)), loaded.notes


def prepare(settings: Settings) -> Data:
    loaded = _load(settings)

    def examine(folder: Path) -> None:
        prepared = prepare_data(**loaded.arguments(settings))
        cohorts = {"training": prepared.training, **prepared.reports}
        sets: dict[str, Cohort | MaskSet] = {
            **cohorts,
            **({"masks": prepared.masks} if prepared.masks else {}),
        }
        for role, source in sets.items():
            source.films.to_parquet(folder / f"{role}.parquet")
        prepared.dropped.to_parquet(folder / "dropped.parquet")
        prepared.faulty_files.to_parquet(folder / _FAULTY_FILES)
        scales = {scale.name: asdict(scale) for cohort in cohorts.values() for scale in cohort.scales}
        names = {role: source.name for role, source in sets.items()}
        about = {"names": names, "scales": list(scales.values()), "sources": prepared.sources}
        (folder / _ABOUT).write_text(json.dumps(about))

    def still_holds(folder: Path) -> bool:
        return faults_remain(pd.read_parquet(folder / _FAULTY_FILES))

    key = digest(
        [_state(source) for source in filter(None, [*loaded.cohorts, loaded.masks])],
        [len(loaded.also_train), list(loaded.also_report), settings.own_scales, settings.task],
        [settings.cv.folds, settings.labels, code_digest(__name__), target_digests(settings.labels)],
    )
    folder = build_once(settings.cache / "prepare" / key, examine, still_holds=still_holds)
    about = json.loads((folder / _ABOUT).read_bytes())
    tables = {role: pd.read_parquet(folder / f"{role}.parquet") for role in about["names"]}
    if settings.split and "masks" in tables:
        tables["masks"]["split"] = split_masks(tables["masks"], **dict(settings.split))
    dropped, scales = pd.read_parquet(folder / "dropped.parquet"), [Scale(**kept) for kept in about["scales"]]
    return Data(tables, about["names"], dropped, scales, about["sources"], loaded.notes)


def _load(settings: Settings) -> _Loaded:
    data = settings.data
    if data.generate:  # from then on it is data, which may be edited
        build_once(Path(data.folder).absolute(), data.generate.build(), verified=False)

    def load(loader: Target) -> Cohort:
        function = Target({**loader.root, "_partial_": True}).build()
        takes_scales = "scales" in signature(function, annotation_format=Format.STRING).parameters
        cohort = loader.build(scales=settings.own_scales) if takes_scales else loader.build()
        # Whatever loads the cohorts, since `skip_unusable` holds for the masks too.
        skips = cohort.skip_unusable or data.skip_unusable
        return replace(cohort, scales=(*cohort.scales, *settings.own_scales), skip_unusable=skips)

    training = load(data.training)
    if data.is_one_table:
        films, task = training.films, settings.task
        truth = (
            films.reindex(columns=[task.target])[task.target]
            if task.scale
            else settings.labels.build()(films)
        )
        training, validation = split_cohort(
            training, share=data.validation_share, seed=settings.cv.seed, strata=truth
        )
    else:
        validation = load(data.validation)
    return _Loaded(
        training,
        validation,
        settings.masks.source.build() if settings.masks else None,
        also_train=[load(loader) for loader in data.also_train.values()],
        also_report={name: load(loader) for name, loader in data.also_report.items()},
    )


def _state(source: Any) -> list[Any]:
    """Changes when a table or a file does, and costs no decoding. No tool can set a file's `ctime` back."""
    films = source.films
    located = filter(None, [*films.get("masks", []), *films.get("opacities", [])])
    files = [*films["file"], *(path for masks in located for path in mask_paths(masks))]
    problems = [str(problem) for problem in (*source.problems, *source.passed_over)]
    return [
        source.name,
        films.to_csv(),
        problems,
        getattr(source, "skip_unusable", None),
        [*map(_stamp, files)],
    ]


def _stamp(file: str) -> tuple[int, int, int] | None:
    try:
        status = Path(file).stat()
    except OSError, ValueError:
        return None
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns
