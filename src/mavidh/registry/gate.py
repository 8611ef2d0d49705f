"""The gate's settings, and its verdict."""

import operator
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from math import isnan
from pathlib import Path
from typing import Any, Self

import yaml

from mavidh.errors import MavidhError
from mavidh.text_table import align

_RELATIONS = {"at least": operator.ge, "above": operator.gt, "at most": operator.le}


@dataclass(frozen=True)
class Gate:
    """`conf/gate/default.yaml` explains each."""

    min_dice: float | None
    min_cv_auroc: float | None
    min_auroc: float | None
    min_auroc_low: float | None
    not_icu_lowest: bool
    max_refusal_rate: float | None
    max_auroc_drop: float | None
    max_latency_ratio: float | None
    min_paired_low: float | None
    min_ap_auroc: float | None
    full_trend: bool

    @classmethod
    def read(cls, folder: Path, overrides: Sequence[str] = ()) -> Self:
        """`overrides` are `gate=NAME`, `gate=FILE.yaml` and `gate.KEY=VALUE`. Needs no Hydra."""
        settings, changes = _read_yaml(folder / "default.yaml"), {}
        for override in overrides:
            key, _, value = override.partition("=")
            if key == "gate":
                settings |= _read_yaml(Path(value) if Path(value).suffix else folder / f"{value}.yaml")
            else:
                changes[key.removeprefix("gate.")] = _parse(value)
        kinds = {each.name: each.type for each in fields(cls)}
        for key, value in (settings | changes).items():
            if key not in kinds:
                raise MavidhError(f"The gate has no setting {key}; it has {', '.join(kinds)}.")
            if type(value) not in ((bool,) if kinds[key] is bool else (int, float, type(None))):
                wanted = "true or false" if kinds[key] is bool else "a number or null"
                raise MavidhError(f"gate.{key} must be {wanted}, not {value!r}.")
        return cls(**settings | changes)


@dataclass(frozen=True)
class Check:
    name: str
    found: str
    needed: str = ""
    passed: bool | None = None  # None where it is reported, and decides nothing

    @classmethod
    def bound(cls, name: str, value: float, relation: str, limit: float | None, detail: str = "") -> Self:
        """A figure that is unknown meets no limit."""
        found = "unknown" if isnan(value) else f"{value:.3f} {detail}".rstrip()
        if limit is None:
            return cls(name, found)
        return cls(name, found, f"{relation} {limit:g}", bool(_RELATIONS[relation](value, limit)))

    @classmethod
    def fact(cls, name: str, found: str, holds: bool, *, decides: bool = True) -> Self:
        return cls(name, found, "yes", bool(holds)) if decides else cls(name, found)


@dataclass(frozen=True)
class Verdict:
    checks: list[Check]

    @property
    def failures(self) -> list[str]:
        return [check.name for check in self.checks if check.passed is False]

    def __str__(self) -> str:
        marks = {True: "pass", False: "FAIL", None: "note"}
        rows = [[marks[each.passed], each.name, each.needed, each.found] for each in self.checks]
        return align([["", "check", "needed", "found"], *rows])


def _read_yaml(path: Path) -> dict[str, Any]:
    if not path.is_file():
        raise MavidhError(f"There is no gate {path}.")
    if not isinstance(settings := _parse(path.read_text()), Mapping):
        raise MavidhError(f"{path} does not hold a gate's settings as YAML.")
    return dict(settings)


def _parse(text: str) -> Any:
    try:
        return yaml.safe_load(text) if text else text
    except yaml.YAMLError:
        return text
