"""The card's first three sentences: what the model predicts, how well, and where it fails."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from mavidh.data.columns import Columns
from mavidh.evaluation.analyses.results import CohortResults
from mavidh.evaluation.metrics.agreement import Agreement
from mavidh.evaluation.metrics.comparison import Comparison
from mavidh.evaluation.naming import ALTERATION_TITLES, title
from mavidh.evaluation.report.sections import Section
from mavidh.inference.manifest import Manifest

_NOTABLE = 0.05  # of a scale; a smaller bias or move is not worth the first screen
_SEVERE = 2 / 3  # of a scale, and above
_BESIDE_PEERS = {
    "model ahead": "better than",
    "no clear difference": "not clearly differently from",
    "model behind": "worse than",
}


def opening(manifest: Manifest, sections: Sequence[Section], *, phantoms: bool) -> dict[str, str]:
    """By the question that each answers."""
    weaknesses = [
        *["was trained or evaluated on drawn phantoms, which say nothing about real films"] * phantoms,
        *_weaknesses(sections),
    ]
    return {
        "What it predicts": _prediction(manifest, sections),
        "How well": _performance(sections),
        "Where it fails": f"It {'; it '.join(weaknesses)}."
        if weaknesses
        else "These films showed no clear weakness, but it is untested on any others.",
    }


def _prediction(manifest: Manifest, sections: Sequence[Section]) -> str:
    if scale := manifest.task.scale:
        low, high = scale.total_range
        answers = f"as one of: {', '.join(scale.classes)}" if scale.classes else f"from {low:g} to {high:g}"
        return f"From one chest X-ray, it rates {scale.title} {answers}."
    rates = f"rates {_listed(scale.title for scale in manifest.scales)}, and " if manifest.scales else ""
    outcome = next((section.outcome.trained_on for section in sections if section.outcome), "its labels")
    return f"From one chest X-ray, it {rates}gives a severity score from 0 to 1, fitted to {outcome}."


def _performance(sections: Sequence[Section]) -> str:
    if rated := _best_rated(sections):
        section, found = rated
        sentence = (
            f"On {len(found.films)} rated films of {section.title}, its {found.rating.title} is"
            f" {found.measures['mae'].value:.2f} from the readers' on average"
            f" (the scale is {found.rating.bounds[0]:g} to {found.rating.bounds[1]:g})"
        )
        if found.readers and "mae" in found.readers.measures:
            sentence += f", where two readers are {found.readers.measures['mae'].value:.2f} apart"
        return sentence + _beside_peers(found.against.get("spearman", {}))
    for section in sections:
        if auroc := _fair(section).overall.measures.get("auroc"):
            return (
                f"Of two films of {section.title}, one labelled yes and one no, it gives the first the higher"
                f" score {auroc.value:.0%} of the time (an AUROC from {len(_fair(section).films)} films)"
                + _beside_peers(_fair(section).comparisons)
            )
    return "These films cannot tell: that needs ratings on its scales, or labels of both classes."


def _beside_peers(comparisons: Mapping[str, Comparison]) -> str:
    """The end of a sentence."""
    peers = Columns.of(comparisons).peers.values()
    clauses = [
        f"{words} {_listed(names)}"
        for verdict, words in _BESIDE_PEERS.items()
        if (names := [title(peer) for peer in peers if comparisons[peer].verdict == verdict])
    ]
    return f"; it ranks them {', and '.join(clauses)}." if clauses else "."


def _weaknesses(sections: Sequence[Section]) -> Iterator[str]:
    """Each goes on from "It"."""
    if rated := _best_rated(sections):
        films, (low, high) = rated[1].films, rated[1].rating.bounds
        severe = films[films["rating"] >= low + _SEVERE * (high - low)]
        if (shortfall := (severe["rating"] - severe["prediction"]).mean()) > _NOTABLE * (high - low):
            yield f"rates the {rated[1].rating.title} of severe films too low, by {shortfall:.1f}"
    for section in sections:
        if len(section.learnt) and _fair(section) is section.whole:
            yield f"has learnt from {len(section.learnt)} films of {section.title}, whose figures flatter it"
        if (auroc := _fair(section).overall.measures.get("auroc")) and not auroc.low > 0.5:
            yield f"is not clearly better than chance on the labels of {section.title}"
        comparisons = _fair(section).comparisons
        if ahead := [title(name) for name, found in comparisons.items() if found.verdict == "model behind"]:
            yield f"tells the labels of {section.title} apart worse than {_listed(ahead)}"
    if steadiness := next((section.steadiness for section in sections if section.steadiness), None):
        moves, scale = steadiness.moves["p90"], steadiness.scale
        name, (low, high) = (scale.title, scale.total_range) if scale else ("score", (0, 1))
        if moves.max() > _NOTABLE * (high - low):
            cause = ALTERATION_TITLES[str(moves.idxmax())]
            yield f"moves the {name} of one film in ten by {moves.max():.2g} or more under {cause}"
    refused = sum(section.whole.overall.counts["refused"] for section in sections)
    if (flagged := sum(len(section.flagged) for section in sections)) or refused:
        count = sum(len(section.films) for section in sections)
        yield f"refused {refused} of the {count} films, and flagged {flagged} for review"


def _best_rated(sections: Sequence[Section]) -> tuple[Section, Agreement] | None:
    """The model's own scale if it has one, and then the rating that the most films have."""
    rated = [
        (section, found)
        for section in sections
        for found in _fair(section).ratings.values()
        if "mae" in found.measures
    ]
    return max(
        rated,
        key=lambda pair: (pair[1].rating.column == pair[0].task.target, len(pair[1].films)),
        default=None,
    )


def _fair(section: Section) -> CohortResults:
    """Without the films that the model has learnt from, where there are others."""
    return section.results.get(f"{section.name}_unseen", section.whole)


def _listed(names: Iterable[str]) -> str:
    *others, last = names
    return f"{', '.join(others)} and {last}" if others else last
