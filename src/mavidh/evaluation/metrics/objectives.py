"""The metrics that sweeps may choose by. None of them has seen the validation cohort or the test split."""

from mavidh.errors import MavidhError

SCORER_OBJECTIVE = "cv/auroc"
SEGMENTER_OBJECTIVE = "segmenter/best_validation_dice"


def check_objective(name: str) -> None:
    if name != SEGMENTER_OBJECTIVE and not name.startswith("cv/"):
        raise MavidhError(
            f"A sweep cannot choose by {name}: use {SEGMENTER_OBJECTIVE} or a cross-validated metric, "
            f"such as {SCORER_OBJECTIVE} or cv/brixia_spearman."
        )


def lower_is_better(name: str) -> bool:
    return name.endswith(("_mae", "brier", "refused", "standard_error"))


def standard_error_of(name: str) -> str:
    return f"{name}_standard_error"
