"""From whatever a user calls a model or a run to that thing, and to what sets a run apart from others."""

import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from mlflow.entities.model_registry import ModelVersion

from mavidh.errors import MavidhError
from mavidh.registry.backup import version_run
from mavidh.registry.versions import find_version, pipeline_models, version_uri
from mavidh.serving import hub
from mavidh.serving.archive import is_archive
from mavidh.serving.locate import CHAMPION, REGISTERED, is_model_folder, no_champion, require_store
from mavidh.tracking.provenance import CODE_HASH, COMMIT, VERSION
from mavidh.tracking.runs import Run

CODE_TAGS = (CODE_HASH, COMMIT, VERSION)
_RUN = re.compile(r"(?:runs:/)?([0-9a-f]{32})(?:/\w*)?")
_WORD = re.compile(r"@?\w[\w.-]*")


def model_uri(reference: str, default_model: Callable[[], str]) -> str:
    """What `model_folder` takes, and will mean the same later: `models:/NAME/3`, `runs:/ID` or a full path.

    `reference` is anything that `find_run` takes, or one of these, which need no store: a model's folder,
    an exported file, or its `hf://` URI, which gains its commit.
    """
    if reference.startswith(hub.SCHEME):
        return hub.download(reference).pinned
    if is_model_folder(path := Path(reference).expanduser()) or is_archive(reference):
        return str(path.absolute())
    if _RUN.fullmatch(reference):
        require_store(reference)
        return f"runs:/{find_run(reference, default_model).id}"
    if not (_WORD.fullmatch(reference) or _registered(reference)):
        raise MavidhError(f"{reference} holds no mavidh model, and is no version, alias, run id or URI.")
    return version_uri(_find_version(reference, default_model))


def find_run(reference: str, default_model: Callable[[], str]) -> Run:
    """The run that `reference` names, or that made the version that it names.

    It is a run's id, a `runs:/` or `models:/` URI, `NAME/3`, `NAME@alias`, a model's name (for its champion),
    or a number, `alias` or `@alias` of the model that `default_model` gives.
    """
    run = _RUN.fullmatch(reference)
    return Run.get(run[1]) if run else version_run(_find_version(reference, default_model))


def differences(records: Sequence[Mapping[str, str]]) -> dict[str, list[str]]:
    """The names that the records disagree on, with every record's value."""
    values = {name: [record.get(name, "-") for record in records] for name in sorted(set().union(*records))}
    return {name: row for name, row in values.items() if len(set(row)) > 1}


def provenance(tags: Mapping[str, str]) -> dict[str, str]:
    """The tags that name a run's data and code."""
    return {name: value for name, value in tags.items() if name.startswith("data.") or name in CODE_TAGS}


def _find_version(reference: str, default_model: Callable[[], str]) -> ModelVersion:
    require_store(reference)
    if uri := _registered(reference):
        name, wanted = uri["name"], uri["alias"] or uri["version"]
    elif not reference.isdecimal() and reference in pipeline_models():
        name, wanted = reference, CHAMPION
    elif _WORD.fullmatch(reference):
        try:
            name, wanted = default_model(), reference.removeprefix("@")
        except MavidhError as error:
            raise MavidhError(f"Cannot find {reference}. {error}") from error
    else:
        raise MavidhError(f"{reference} is no run id, version, alias or models:/ URI.")
    if version := find_version(name, wanted):
        return version
    if wanted == CHAMPION:
        raise no_champion(name)
    raise MavidhError(f"{wanted} is no version or alias of {name}, nor a model's name or a run's whole id.")


def _registered(reference: str) -> re.Match[str] | None:
    """Matches a version's or an alias's URI, with or without its `models:/`."""
    if reference.startswith(("@", ".", "~")):
        return None
    return REGISTERED.fullmatch("models:/" + reference.removeprefix("models:/"))
