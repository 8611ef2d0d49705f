"""One cohort as a model scores it, ready for a report. This trains nothing."""

import sys
from pathlib import Path

import pandas as pd

from mavidh.data.columns import control_column
from mavidh.data.labels import LabelSet
from mavidh.data.outcome import Outcome
from mavidh.evaluation.metrics.out_of_fold import projection_score
from mavidh.evaluation.report.card import ScoredCohort
from mavidh.stages.left_out import count_left_out, left_out_of
from mavidh.stages.parts import learnt_by
from mavidh.stages.served_scores import read_films, served_scores
from mavidh.stages.steadiness import steadiness_of
from mavidh.stages.taken import StoredModel

_NAMED = 3


def score_cohort(
    model: StoredModel, title: str, films: pd.DataFrame, labels: LabelSet, cache: Path, altered: int | None
) -> ScoredCohort:
    """`labels` is the label set that the model was trained on. Films that it has learnt from are marked.

    Steadiness is measured on `altered` films.
    """
    task, outcome = model.manifest.task, Outcome.of(films, labels)
    films = films.assign(label=outcome.labels)
    films = films.join(served_scores(model.pipeline, read_films(model.pipeline, films, cache)))
    if task.target in films and films[task.target].notna().any():
        unknown = films[task.target].isna().map({True: "not rated" if task.scale else "not labelled"})
    else:
        unknown = pd.Series(None, films.index, object)
    count_left_out(left_out_of("evaluation", films, films["reason"].where(films["score"].isna(), unknown)))
    if films["projection"].ne("").any():
        films[control_column("projection")] = projection_score(films)
    if (learnt := learnt_by(films, model.learnt)).ne("").any():
        _warn_of_learnt(title, films, learnt)
        films["learnt"] = learnt
        # Other films of those patients are hardly unseen either.
        if (unseen := ~films["patient"].isin(films["patient"][learnt != ""])).any():
            films["subset_unseen"] = unseen
    decides = task.kind == "binary" or model.manifest.threshold is not None
    is_judged = decides and films["label"].notna().any()
    if is_judged:
        print(outcome, flush=True)
    return ScoredCohort(
        title, films, outcome if is_judged else None, steadiness_of(model.pipeline, films, cache, altered)
    )


def unknown_history(model: StoredModel) -> list[str]:
    """A remark if some part did not record what it learnt from, as none did in bundle format 1."""
    if not (parts := [name for name, learnt in model.learnt.items() if learnt is None]):
        return []
    names = ", ".join(parts)
    return [f"An overlap may go unseen, as what these parts learnt from is not on record: {names}."]


def _warn_of_learnt(title: str, films: pd.DataFrame, learnt: pd.Series) -> None:
    parts = sorted({part for names in learnt for part in names.split(", ") if part})
    names = films["name"][learnt != ""]
    print(
        f"mavidh: warning: the model has learnt from {len(names)} of the {len(films)} films of {title}"
        f" (in: {', '.join(parts)}), such as {', '.join(names.head(_NAMED))}. Figures on them flatter it.",
        file=sys.stderr,
        flush=True,
    )
