"""Answers as a pandas table."""

from collections.abc import Iterable

import pandas as pd

from mavidh.inference.answer import Answer
from mavidh.inference.score_table import score_columns, score_values

_TEXT = ("file", "status", "reason", "note", "decision", "model")


def answers_frame(answers: Iterable[Answer]) -> pd.DataFrame:
    """A refusal's numbers are NaN. No film is kept, so an iterator over an archive fits in memory."""
    rows, columns, classes = [], dict[str, None](), dict[str, pd.CategoricalDtype]()
    for answer in answers:
        outputs = answer.manifest.outputs if answer.manifest else []
        columns |= dict.fromkeys(score_columns(answer.manifest))
        for output in outputs:
            if output.scale and output.scale.classes and output.name not in classes:
                classes[output.name] = pd.CategoricalDtype(output.scale.classes, ordered=True)
        row = {"file": str(answer.file or ""), "flagged": answer.flagged}
        rows.append(row | score_values(answer, outputs))
    names = list(columns) or score_columns(None)
    # Types are stated, or they would depend on whether every film was refused.
    types = dict.fromkeys(names, float) | dict.fromkeys(_TEXT, str) | {"flagged": bool} | classes
    return pd.DataFrame(rows, columns=names).astype(types)
