"""The gate's checks of a version's own evidence."""

from collections.abc import Iterable, Iterator

import pandas as pd

from mavidh.registry.evidence import CV, VALIDATION, Evidence, outcome_tags
from mavidh.registry.figures import Figures
from mavidh.registry.gate import Gate
from mavidh.registry.verdict import Check
from mavidh.tracking.runs import Run


def own_checks(evidence: Evidence, gate: Gate, also_deciding: Iterable[str] = ()) -> Iterator[Check]:
    """The leak check, then the gate's rules. `also_deciding` are further cohorts that must have no leak."""
    deciding = [VALIDATION, *(rule.cohort for rule in gate.own_rules if rule.decides), *also_deciding]
    yield _leak(evidence, [cohort for cohort in dict.fromkeys(deciding) if cohort != CV])
    for cohort, run in evidence.runs.items():
        outcome, differs = outcome_tags(cohort)
        if cohort in deciding and (tags := run.tags).get(differs) == "True":
            yield Check(f"{cohort} outcome", f"{tags[outcome]}, which is not what it was trained on")
    figures = Figures(evidence)
    yield from (rule.check(figures.find(rule)) for rule in gate.own_rules)


def learnt(films: pd.DataFrame) -> pd.Series:
    """Which films of a scored table a part of the model learnt from."""
    return films["learnt"].fillna("").ne("") if "learnt" in films else pd.Series(False, films.index)


def _leak(evidence: Evidence, cohorts: list[str]) -> Check:
    """A second look at what was really used. Re-encoded copies are caught earlier, by `mavidh prepare`."""
    counts = {}
    for cohort in cohorts:
        if (films := evidence.films(cohort)) is None:
            continue  # the checks that ask for it fail
        shared = learnt(films)
        if (training := evidence.training) is not None:
            shared |= films["digest"].isin(training["digest"])
            if cohort == VALIDATION and has_training_patient_ids(evidence.run):
                shared |= films["patient"].isin(training["patient"])
        counts[cohort] = int(shared.sum())
    listed = " and ".join(f"{count} {cohort}" for cohort, count in counts.items())
    found = f"{listed} films share a picture or a patient with training"
    return Check("no leak", found, "0", not any(counts.values()))


def has_training_patient_ids(run: Run) -> bool:
    """Whether the validation cohort names its patients as the training cohort does. Two sources do not."""
    data = run.config().get("data") or {}
    training, validation = data.get("training") or {}, data.get("validation")
    if not validation or validation.get("csv", "") is None:  # one table, split by patient
        return True
    return training.get("_target_") == validation.get("_target_")
