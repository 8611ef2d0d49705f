"""The names under which cohorts' metrics and files lie in a run."""

import re
from pathlib import Path

# Other things lie under these, in a run or in the cache. `validation_*` are the first cohort's subsets.
_TAKEN = re.compile(
    r"cv|segmenter|network|opacity_map|data|bundle|int8|sweep|calibration|training|masks|dropped|threshold"
    r"|validation(_.*)?"
)
_FORM = re.compile(r"[A-Za-z0-9][\w-]{0,49}", re.ASCII)


def check_cohort_name(name: str) -> str:
    if not _FORM.fullmatch(name):
        raise ValueError("must have names of up to 50 letters, digits, `_` and `-`")
    if _TAKEN.fullmatch(name.lower()):
        raise ValueError("must have names that a run has no other use for")
    return name


def name_for(table: Path) -> str:
    """From a table's file name."""
    name = re.sub(r"[^\w-]+", "-", table.stem, flags=re.ASCII).strip("_-")[:40] or "cohort"
    return f"table-{name}" if _TAKEN.fullmatch(name.lower()) else name
