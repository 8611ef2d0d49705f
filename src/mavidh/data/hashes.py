"""Digests that tell whether two runs had the same data, wherever its files lie."""

import hashlib
import json
from typing import Any

import pandas as pd

from mavidh.data.cohort import COLUMNS

# Stored runs were hashed with these columns in every cohort, in this order, even when they were empty.
_ALWAYS_HASHED = (*COLUMNS, *(f"brixia_{zone}" for zone in "abcdef"), "extent", "opacity", "brixia")
# The first four say where things lie. `digest` covers the other two.
_NEVER_HASHED = ["file", "masks", "opacities", "row", "film_digest", "signature"]


def table_hash(films: pd.DataFrame) -> str:
    """Of the pictures and values in a prepared table: a cohort's or a mask set's."""
    if set(COLUMNS) <= set(films):
        films = films.reindex(columns=list(dict.fromkeys([*_ALWAYS_HASHED, *films])))
    return _digest(films.drop(columns=_NEVER_HASHED, errors="ignore").to_csv())


def rows_hash(rows: pd.DataFrame) -> str:
    """Of a table of text, whatever the order of its rows."""
    return _digest(sorted(rows.itertuples(index=False, name=None)))


def _digest(value: Any) -> str:
    return hashlib.sha256(json.dumps([value]).encode()).hexdigest()[:20]
