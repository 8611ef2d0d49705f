"""The few of a run's figures that are worth a line in the terminal, or a column in MLflow."""

import re
from collections.abc import Mapping

_HEADLINES = re.compile(
    r"segmenter/(test_dice.*|best_validation_dice)|int8/.*_kept|threshold|calibration/.*"
    r"|network/held_out_(error|map_dice)|opacity_map/test_dice"
    r"|cv/(auroc|projection_auroc|(?!score_)\w+_(spearman|(?<!relative_)mae|pearson|kappa))"
    r"|tree/.*accuracy|leak_free/(validation/auroc|tree/validation_accuracy)"
    r"|(?!cv/)[\w-]+/(((ap_films|control_\w+|peer_\w+)/)?auroc|refused|flag_rate|steadiness/worst|trend/follows|sensitivity|specificity)"
)
_OF_A_SCALE = re.compile(
    r"(?!cv/)(?P<cohort>[\w-]+)/(?!control_|peer_|lab_)\w+/(mae|((readers|change)/)?pearson|kappa|coverage)"
)
# Beside those, what a search or a column of MLflow's needs: a cohort's size, and its main figures' ranges.
_SEARCHED = re.compile(r"(?!cv/)[\w-]+/(films|auroc_(low|high)|(?!control_|peer_)\w+/accuracy)")


def headlines(metrics: Mapping[str, float]) -> dict[str, float]:
    cohorts = {name.partition("/")[0] for name in metrics}

    def is_headline(name: str) -> bool:
        if not (rating := _OF_A_SCALE.fullmatch(name)):
            return bool(_HEADLINES.fullmatch(name))
        is_subset = any(rating["cohort"].startswith(f"{cohort}_") for cohort in cohorts)
        # Kappa is the main figure only of ordered classes, which alone have an accuracy.
        return not is_subset and (
            not name.endswith("/kappa") or name.replace("/kappa", "/accuracy") in metrics
        )

    return {name: value for name, value in metrics.items() if is_headline(name)}


def worth_a_metric(figures: Mapping[str, float]) -> set[str]:
    return {*headlines(figures), *filter(_SEARCHED.fullmatch, figures)}
