"""What the terminal says of a finished run."""

from mavidh.errors import redact
from mavidh.text_table import show_metrics
from mavidh.tracking.headlines import headlines
from mavidh.tracking.runs import Run


def show_run(run: Run) -> None:
    print(show_metrics(run.id, headlines(run.logged_metrics)), flush=True)


def show_report(run: Run) -> None:
    show_run(run)
    print(f"report: {redact(run.artifacts_uri)}/report.html", flush=True)
