"""From whatever names a run to the run, and to what sets it apart from others."""

import re
from collections.abc import Callable, Mapping, Sequence

from mavidh.errors import MavidhError
from mavidh.registry.versions import find_version
from mavidh.serving.locate import REGISTERED
from mavidh.tracking.runs import Run

CODE_TAGS = ("mavidh.code_hash", "mlflow.source.git.commit", "mavidh.version")
_RUN = re.compile(r"(?:runs:/)?([0-9a-f]{32})(?:/\w*)?")


def find_run(reference: str, default_model: Callable[[], str]) -> Run:
    """`reference` is a run's id, a version's number, an alias, or a `runs:/` or `models:/` URI."""
    if run := _RUN.fullmatch(reference):
        return Run.get(run[1])
    if uri := REGISTERED.fullmatch(reference):
        name, wanted = uri["name"], uri["alias"] or uri["version"]
    elif re.fullmatch(r"@?[\w-]+", reference):
        name, wanted = default_model(), reference.removeprefix("@")
    else:
        raise MavidhError(f"{reference} is no run id, version, alias or models:/ URI.")
    if (version := find_version(name, wanted)) is None:
        raise MavidhError(f"{wanted} is no version or alias of {name}, nor a run's whole id.")
    return Run.get(version.run_id)


def differences(records: Sequence[Mapping[str, str]]) -> dict[str, list[str]]:
    """Each name that the records disagree on, with its value in each."""
    values = {name: [record.get(name, "-") for record in records] for name in sorted(set().union(*records))}
    return {name: row for name, row in values.items() if len(set(row)) > 1}


def provenance(tags: Mapping[str, str]) -> dict[str, str]:
    """The tags that name a run's data and code."""
    return {name: value for name, value in tags.items() if name.startswith("data.") or name in CODE_TAGS}
