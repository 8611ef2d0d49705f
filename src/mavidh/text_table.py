"""Tables for the terminal."""

from collections.abc import Mapping, Sequence


def align(rows: Sequence[Sequence[str]]) -> str:
    """`rows` of text as left-aligned columns, with no number reformatted."""
    from tabulate import tabulate  # takes 0.1 s to import, which commands that print no table are spared

    return tabulate(rows, tablefmt="plain", disable_numparse=True) if rows else ""


def show_metrics(run_id: str, metrics: Mapping[str, float]) -> str:
    rows = [["", name, f"{value:.4g}"] for name, value in sorted(metrics.items())]
    return f"run {run_id}\n{align(rows)}".rstrip()
