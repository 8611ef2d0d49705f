"""Putting a version through the gate, and moving the champion."""

from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

from mlflow.entities.model_registry import ModelVersion

from mavidh.errors import MavidhError
from mavidh.inference.bundle import sha256
from mavidh.inference.pipeline import Pipeline
from mavidh.registry.evidence import Evidence, champion_checks, own_checks
from mavidh.registry.gate import Check, Gate, Verdict
from mavidh.registry.history import FORCED, PROMOTED, ROLLED_BACK, History
from mavidh.registry.runtime_checks import latency_check, load_alone
from mavidh.registry.versions import find_version, version_uri
from mavidh.serving.locate import load_pipeline, model_folder, open_folder
from mavidh.tracking.runs import Run
from mavidh.tracking.store import client

LOADS = "loads and repeats its scores"
_REPEATED_FILMS = 8

FindFilms = Callable[[Run], Mapping[str, Path]]
"""Gives the files of a run's validation films, by name: those that this machine has."""


def judge(version: ModelVersion, history: History, gate: Gate, find_films: FindFilms) -> Verdict:
    """Changes nothing."""
    is_rival = history.champion not in ("", str(version.version))
    champion = find_version(history.name, history.champion) if is_rival else None
    checks: list[Check] = []
    recorded: dict[Path, float] = {}
    try:
        evidence = Evidence.of(Run.get(version.run_id))
    except MavidhError as error:
        checks.append(Check.fact("evaluated", str(error), False))
    else:
        checks += own_checks(evidence, gate)
        checks += _against(champion, evidence, gate) if champion else []
        recorded = _recorded_scores(evidence, find_films(evidence.run))
    return Verdict([*checks, *_trials(version, champion, recorded, gate)])


def promote(version: ModelVersion, history: History, verdict: Verdict, *, force: bool, why: str) -> bool:
    """Records the verdict, and says whether the champion moved. Nothing can force what does not load."""
    number = str(version.version)
    outcome = f"failed: {'; '.join(verdict.failures)}" if verdict.failures else "passed"
    client().set_model_version_tag(history.name, number, "gate", outcome)
    if verdict.failures and (not force or LOADS in verdict.failures):
        return False
    history.move(FORCED if force else PROMOTED, number, why, str(verdict))
    return True


def roll_back(name: str, why: str) -> History:
    history = History.read(name)
    if history.unfinished and history.unfinished.kind == ROLLED_BACK:
        return history.settled()  # this is that rollback's second try, and must not go back twice
    history = history.settled()
    if not (earlier := history.earlier_champions()):
        raise MavidhError(f"{name} has no earlier champion to go back to.")
    try:
        load_pipeline(f"models:/{name}/{earlier[0]}")
    except MavidhError as error:
        raise MavidhError(
            f"The champion stays, as version {earlier[0]} does not load: {error}."
            " `mavidh promote VERSION --force --reason TEXT` chooses another."
        ) from error
    return history.move(ROLLED_BACK, earlier[0], why)


def _against(champion: ModelVersion, evidence: Evidence, gate: Gate) -> list[Check]:
    try:
        return list(champion_checks(evidence, Evidence.of(Run.get(champion.run_id)), gate))
    except MavidhError as error:
        decides = gate.max_auroc_drop is not None or gate.min_paired_low is not None
        return [Check.fact("comparable with the champion", str(error), False, decides=decides)]


def _recorded_scores(evidence: Evidence, files: Mapping[str, Path]) -> dict[Path, float]:
    """Of a few films that are still as they were evaluated."""
    films = evidence.validation.dropna(subset="score").sort_values("digest").head(_REPEATED_FILMS)
    return {
        file: film.score
        for film in films.itertuples()
        if (file := files.get(film.name)) and sha256(file).startswith(film.digest)
    }


def _trials(
    version: ModelVersion, champion: ModelVersion | None, recorded: Mapping[Path, float], gate: Gate
) -> Iterator[Check]:
    try:
        with model_folder(version_uri(version)) as folder:
            pipeline = open_folder(folder)
            if pipeline.manifest.lineage["run"] != version.run_id:
                raise MavidhError(f"its bundle was not made by its run, {version.run_id}")
            yield Check.fact(LOADS, load_alone(folder, pipeline.manifest, recorded), True)
            if champion:
                yield _latency(pipeline, folder, champion, gate)
    except MavidhError as error:
        yield Check.fact(LOADS, str(error)[:500], False)


def _latency(pipeline: Pipeline, folder: Path, champion: ModelVersion, gate: Gate) -> Check:
    try:
        with model_folder(version_uri(champion)) as theirs:
            return latency_check((pipeline, folder), (open_folder(theirs), theirs), gate.max_latency_ratio)
    except MavidhError:  # which is no reason to keep it
        return Check("latency ratio", "not compared: the champion does not load")
