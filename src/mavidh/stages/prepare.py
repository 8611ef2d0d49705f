"""Load and check the data, and remove leaks."""

import json
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd
from omegaconf import DictConfig

from mavidh.data.checks.examination import Examination, faults_remain, prepare_data
from mavidh.data.mask_sets.files import mask_paths
from mavidh.data.splits import split_by_patient
from mavidh.stages.cache import build_once, digest, stage_folder
from mavidh.stages.code import code_digest, target_digests
from mavidh.stages.settings import build, plain

TABLES = ("training", "validation", "masks", "dropped")
_FAULTY_FILES = "faulty_files.parquet"


@dataclass(frozen=True)
class Data:
    """Tables of films. `masks` has each film's `split`, and `dropped` what was left out and why."""

    training: pd.DataFrame
    validation: pd.DataFrame
    masks: pd.DataFrame
    dropped: pd.DataFrame
    names: dict[str, str]

    def hashes(self) -> dict[str, str]:
        """Of each table's image content and values, wherever its files lie."""
        tables = {part: getattr(self, part) for part in self.names}
        unhashed = ["file", "masks", "row", "film_digest"]  # `digest` covers the last
        return {
            part: digest(films.drop(columns=unhashed, errors="ignore").to_csv())
            for part, films in tables.items()
        }

    def tags(self) -> dict[str, str]:
        names = {f"data.{part}": name for part, name in self.names.items()}
        return names | {f"data.{part}_hash": value for part, value in self.hashes().items()}


def check(cfg: DictConfig) -> Examination:
    return Examination(*_load(cfg), folds=cfg.cv.folds, labels=build(cfg.labels))


def prepare(cfg: DictConfig) -> Data:
    sources = _load(cfg)

    def examine(folder: Path) -> None:
        prepared = prepare_data(*sources, folds=cfg.cv.folds, labels=build(cfg.labels))
        parts = {part: getattr(prepared, part) for part in TABLES[:3]}
        for part, source in parts.items():
            source.films.to_parquet(folder / f"{part}.parquet")
        prepared.dropped.to_parquet(folder / "dropped.parquet")
        prepared.faulty_files.to_parquet(folder / _FAULTY_FILES)
        (folder / "names.json").write_text(json.dumps({part: source.name for part, source in parts.items()}))

    def still_holds(folder: Path) -> bool:
        return faults_remain(pd.read_parquet(folder / _FAULTY_FILES))

    key = digest(
        [_state(each) for each in sources],
        cfg.cv.folds,
        cfg.labels,
        code_digest(__name__),
        target_digests(cfg.labels),
    )
    folder = build_once(stage_folder(cfg, "prepare") / key, examine, still_holds=still_holds)
    tables = {name: pd.read_parquet(folder / f"{name}.parquet") for name in TABLES}
    tables["masks"]["split"] = split_by_patient(tables["masks"]["patient"], **plain(cfg.split))
    return Data(**tables, names=json.loads((folder / "names.json").read_bytes()))


def _load(cfg: DictConfig) -> tuple[Any, Any, Any]:
    if "generate" in cfg.data:
        # From then on it is data, which may be edited.
        build_once(Path(cfg.data.folder).absolute(), build(cfg.data.generate), verified=False)
    training, validation = build(cfg.data.training), build(cfg.data.validation)
    if cfg.data.get("skip_unusable"):  # whatever loads the cohorts, since it holds for the masks too
        training, validation = (replace(cohort, skip_unusable=True) for cohort in (training, validation))
    return training, validation, build(cfg.masks.source)


def _state(source: Any) -> list[Any]:
    """Changes when a table or a file does, and costs no decoding. No tool can set a file's `ctime` back."""
    files = [
        *source.films["file"],
        *(path for each in source.films.get("masks", []) for path in mask_paths(each)),
    ]
    notes = [str(problem) for problem in (*source.problems, *source.passed_over)]
    return [
        source.name,
        source.films.to_csv(),
        notes,
        getattr(source, "skip_unusable", None),
        list(map(_stamp, files)),
    ]


def _stamp(file: str) -> tuple[int, int, int] | None:
    try:
        status = Path(file).stat()
    except (OSError, ValueError):
        return None
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns
