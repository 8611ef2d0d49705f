"""The Markdown that MLflow's UI shows at the top of a page, and its links to other pages."""

import hashlib
from collections.abc import Mapping
from urllib.parse import quote

from mavidh.tracking.headlines import headlines
from mavidh.tracking.runs import Run
from mavidh.tracking.store import NOTE, WORKFLOW, client

_OUR_NOTE = "mavidh.description_digest"


def describe(run: Run, text: str) -> None:
    """A description that someone has written or edited in the UI is left as it is."""
    tags = run.tags
    if not tags.get(NOTE) or _digest(tags[NOTE]) == tags.get(_OUR_NOTE):
        run.set_tags({NOTE: text})
        run.set_tags({_OUR_NOTE: _digest(run.tags[NOTE])})  # as stored, with any password hidden


def describe_by_figures(run: Run, what: str) -> None:
    """For a run that has no card."""
    figures = (f"`{name}` {value:.3g}" for name, value in sorted(headlines(run.logged_metrics).items()))
    describe(run, f"{what}\n\n{' · '.join(figures)}")


def links(pages: Mapping[str, str]) -> str:
    """`pages` are by their titles. The links are relative, so they hold at any address of the UI."""
    return " · ".join(f"[{title}](#{page}?{WORKFLOW})" for title, page in pages.items())


def run_page(run: Run, artifact: str = "") -> str:
    page = f"/experiments/{client().get_run(run.id).info.experiment_id}/runs/{run.id}"
    return f"{page}/artifacts/{quote(artifact)}" if artifact else page


def model_page(name: str, version: str = "") -> str:
    return f"/models/{quote(name, safe='')}" + (f"/versions/{version}" if version else "")


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:12]
