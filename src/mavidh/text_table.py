"""Tables for the terminal."""

from collections.abc import Mapping, Sequence


def align(rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def show_metrics(run_id: str, metrics: Mapping[str, float]) -> str:
    rows = [["", name, f"{value:.4g}"] for name, value in sorted(metrics.items())]
    return f"run {run_id}\n{align(rows)}".rstrip()
