"""Putting a version through the gate, and moving the champion."""

from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

from mlflow.entities.model_registry import ModelVersion

from mavidh.errors import MavidhError
from mavidh.inference.bundle import sha256
from mavidh.inference.pipeline import Pipeline
from mavidh.registry.backup import back_up, version_run
from mavidh.registry.champion import COMPARABLE, Pairing
from mavidh.registry.checks import own_checks
from mavidh.registry.evidence import VALIDATION, Evidence, task_of
from mavidh.registry.gate import Gate
from mavidh.registry.history import FORCED, PROMOTED, ROLLED_BACK, History
from mavidh.registry.runtime_checks import latency_ratio, load_alone
from mavidh.registry.verdict import Check, Verdict
from mavidh.registry.versions import find_version, version_uri
from mavidh.serving.locate import load_pipeline, model_folder, open_folder
from mavidh.tasks.task import Kind
from mavidh.tracking.runs import Run
from mavidh.tracking.store import client, write_shared
from mavidh.tracking.transfer import is_or_copies

LOADS = "loads and repeats its scores"
_REPEATED_FILMS = 8

FindFilms = Callable[[Run], Mapping[str, Path]]
"""Gives the files of a run's validation films, by name: those that this machine has."""


def task_kind(version: ModelVersion) -> Kind:
    """The kind of task that the version's gate is read for."""
    try:
        return task_of(version_run(version)).kind
    except MavidhError:  # `judge` reports it, and the version can still be forced
        return "binary"


def judge(version: ModelVersion, history: History, gate: Gate, find_films: FindFilms) -> Verdict:
    """Run every check of the version, against the champion in `history`. It moves no alias."""
    is_rival = history.champion not in ("", str(version.version))
    champion = find_version(history.name, history.champion) if is_rival else None
    checks: list[Check] = []
    recorded: dict[Path, float] = {}
    try:
        evidence = Evidence.of(version_run(version), version)
    except MavidhError as error:
        checks.append(Check.fact("evaluated", str(error), False))
    else:
        paired, cohorts = _against(champion, evidence, gate) if champion else ([], [])
        checks += [*own_checks(evidence, gate, cohorts), *paired]
        recorded = _recorded_scores(evidence, find_films)
    return Verdict([*checks, *_trials(version, champion, recorded, gate)])


def promote(version: ModelVersion, history: History, verdict: Verdict, *, force: bool, why: str) -> bool:
    """Records the verdict, and says whether the champion moved. Nothing can force what does not load."""
    number = str(version.version)
    outcome = f"failed: {'; '.join(verdict.failures)}" if verdict.failures else "passed"
    write_shared(client().set_model_version_tag, history.name, number, "gate", outcome)
    if verdict.failures and (not force or LOADS in verdict.failures):
        return False
    back_up(version)  # one that an earlier release registered has no backup yet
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


def _against(champion: ModelVersion, evidence: Evidence, gate: Gate) -> tuple[list[Check], list[str]]:
    """The paired checks, and the cohort that they were made on if any of them decides."""
    decides = any(rule.decides for rule in gate.paired_rules)
    try:
        pairing = Pairing.find(evidence, _champions_evidence(champion))
    except MavidhError as error:
        return [Check.fact(COMPARABLE, str(error), False, decides=decides)], []
    return list(pairing.checks(gate)), [pairing.cohort] if decides else []


def _champions_evidence(champion: ModelVersion) -> Evidence:
    try:
        return Evidence.of(version_run(champion), champion)
    except MavidhError as error:
        raise MavidhError(f"the champion: {error}") from error


def _recorded_scores(evidence: Evidence, find_films: FindFilms) -> dict[Path, float]:
    """Of a few validation films that are still as they were evaluated."""
    films = evidence.cohorts[VALIDATION]
    if "fold_0" in films:  # each fold's model gave these scores, and the version is none of those
        return {}
    files = find_films(evidence.run)
    films = films.dropna(subset="score").sort_values("digest").head(_REPEATED_FILMS)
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
            made_by, run = pipeline.manifest.lineage["run"], Run.find(version.run_id or "")
            if run and not is_or_copies(run, made_by):
                raise MavidhError(f"its bundle was not made by its run, {version.run_id}")
            yield Check.fact(LOADS, load_alone(folder, pipeline.manifest, recorded), True)
            if champion:
                yield from _latency(pipeline, folder, champion, gate)
    except MavidhError as error:
        yield Check.fact(LOADS, str(error)[:500], False)


def _latency(pipeline: Pipeline, folder: Path, champion: ModelVersion, gate: Gate) -> list[Check]:
    try:
        with model_folder(version_uri(champion)) as theirs:
            ratio = latency_ratio((pipeline, folder), (open_folder(theirs), theirs))
    except MavidhError:  # a champion that does not load must not block its replacement
        return [Check("latency ratio", "not compared: the champion does not load")]
    return [rule.check(ratio) for rule in gate.latency_rules]
