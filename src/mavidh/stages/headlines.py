"""The few metrics of a run that are worth a line in the terminal, or a column of `dvc exp show`."""

import re

from mavidh.errors import redact
from mavidh.text_table import show_metrics
from mavidh.tracking.runs import Run

_HEADLINES = re.compile(
    r"segmenter/(test_dice.*|best_validation_dice)|int8/.*_kept|threshold|calibration/.*"
    r"|network/held_out_(error|map_dice)|opacity_map/test_dice"
    r"|cv/(auroc|projection_auroc|(?!score_)\w+_(spearman|(?<!relative_)mae|pearson|kappa))"
    r"|tree/.*accuracy|leak_free/(validation/auroc|tree/validation_accuracy)"
    r"|(?!cv/)[\w-]+/(((ap_films|control_\w+|peer_\w+)/)?auroc|refused|flag_rate|steadiness/worst|trend/follows|sensitivity|specificity)"
    r"|(?!cv/)[\w-]+/(?!control_|peer_|lab_)\w+/(readers/|change/)?(mae|pearson|kappa|coverage)"
)


def show_run(run: Run) -> None:
    headlines = {name: value for name, value in run.metrics.items() if _HEADLINES.fullmatch(name)}
    print(show_metrics(run.id, headlines), flush=True)


def show_report(run: Run) -> None:
    show_run(run)
    print(f"report: {redact(run.artifacts_uri)}/report.html", flush=True)
