"""The few of a run's figures that are worth a line in the terminal, or a column in MLflow."""

import re
from collections.abc import Mapping

_HEADLINES = re.compile(
    r"segmenter/(test_dice.*|best_validation_dice)|int8/.*_kept|threshold|calibration/.*"
    r"|network/held_out_(error|map_dice)|opacity_map/test_dice"
    r"|cv/(auroc|projection_auroc|(?!score_)\w+_(spearman|(?<!relative_)mae|pearson|kappa))"
    r"|tree/.*accuracy|leak_free/(validation/auroc|tree/validation_accuracy)"
    r"|(?!cv/)[\w-]+/(((ap_films|control_\w+|peer_\w+)/)?auroc|refused|flag_rate|steadiness/worst|trend/follows|sensitivity|specificity)"
    r"|(?!cv/)[\w-]+/(?!control_|peer_|lab_)\w+/(readers/|change/)?(mae|pearson|kappa|coverage)"
)
# Beside those, what a search or a column of MLflow's needs: a cohort's size, and its main figures' ranges.
_SEARCHED = re.compile(r"(?!cv/)[\w-]+/(films|auroc_(low|high))")


def headlines(metrics: Mapping[str, float]) -> dict[str, float]:
    return {name: value for name, value in metrics.items() if _HEADLINES.fullmatch(name)}


def is_worth_a_metric(name: str) -> bool:
    return bool(_HEADLINES.fullmatch(name) or _SEARCHED.fullmatch(name))
