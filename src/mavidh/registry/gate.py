"""The gate's settings: a list of cohort, metric and limit. Reading them needs no Hydra."""

import operator
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from math import isnan
from pathlib import Path
from typing import Any, Self, get_args

import yaml

from mavidh.errors import MavidhError
from mavidh.registry.verdict import Check, Figure
from mavidh.tasks.task import Kind

#: In a cohort's place, this stands for the comparison with the champion, which has these metrics.
CHAMPION = "champion"
LATENCY = "latency_ratio"
_CHAMPION_METRICS = (
    *("difference", "difference_low", "difference_high"),
    *("ap_films/difference", "ratings/difference", LATENCY),
)

_BOUNDS = {
    "min": ("at least", operator.ge),
    "above": ("above", operator.gt),
    "max": ("at most", operator.le),
    "max_drop": ("at least", operator.ge),  # of a difference, so the bound is minus the limit
}
_RELATIONS = (*_BOUNDS, "holds")
_SHORTHAND = re.compile(rf"(?P<cohort>[\w-]+)/(?P<metric>.+)\.(?P<relation>{'|'.join(_RELATIONS)})")


@dataclass(frozen=True)
class Rule:
    """An entry of a gate's `checks`. With a `limit` of None or False it only reports.

    `name` is the setting that changes the limit, and several rules may share one. `title` is for the table.
    """

    cohort: str
    metric: str
    relation: str
    limit: float | bool | None
    name: str = ""
    title: str = ""

    def __post_init__(self) -> None:
        kinds = (bool,) if self.relation == "holds" else (int, float)
        if self.limit is not None and type(self.limit) not in kinds:
            wanted = "true or false" if self.relation == "holds" else "a number or null"
            raise MavidhError(f"{self.setting} must be {wanted}, not {self.limit!r}.")
        if self.relation == "max_drop" and self.decides and not re.search("difference|bias", self.metric):
            raise MavidhError(
                f"{self.setting} says how far under 0 a difference may be, and {self.metric} is none. Use"
                " .min, or gate.champion/difference.max_drop to compare with the champion."
            )
        if self.cohort == CHAMPION and self.metric not in _CHAMPION_METRICS:
            known = ", ".join(_CHAMPION_METRICS)
            raise MavidhError(f"The comparison with the champion has no {self.metric}; it has {known}.")

    @classmethod
    def parse(cls, entry: Any) -> Self:
        """From a mapping such as `{cohort: ward, metric: mae, max: 3}`."""
        fields = dict(entry) if isinstance(entry, Mapping) else {}
        limits = [(relation, fields.pop(relation)) for relation in _RELATIONS if relation in fields]
        has_keys = {"cohort", "metric"} <= fields.keys() <= {"cohort", "metric", "name", "title"}
        if len(limits) != 1 or not has_keys or not all(type(text) in (str, int) for text in fields.values()):
            raise MavidhError(
                f"A check has a cohort, a metric, one of {', '.join(_RELATIONS)}, and perhaps a name and a"
                f" title, as in {{cohort: ward, metric: mae, max: 3}}. This one does not: {entry}"
            )
        texts = {key: str(text) for key, text in fields.items()}  # YAML reads the cohort 2024 as a number
        return cls(relation=limits[0][0], limit=limits[0][1], **texts)

    @property
    def decides(self) -> bool:
        return self.limit is not None and self.limit is not False

    @property
    def shorthand(self) -> str:
        """What is bounded, and from which side. A gate has one rule for it."""
        return f"{self.cohort}/{self.metric}.{self.relation}"

    @property
    def setting(self) -> str:
        return f"gate.{self.name or self.shorthand}"

    def check(self, figure: Figure) -> Check:
        """A figure that is unknown meets no limit."""
        title, known = self.title or f"{self.cohort}/{self.metric}", not isnan(figure.value)
        if not known:
            found = f"unknown: {figure.detail}" if figure.detail else "unknown"
        elif self.relation == "holds":
            found = f"{'holds' if figure.value == 1 else 'does not hold'} {figure.detail}".rstrip()
        else:
            found = f"{figure.value:.3f} {figure.detail}".rstrip()
        if self.limit is None or self.relation == "holds":
            return Check.fact(title, found, figure.value == 1, decides=self.decides)
        words, meets = _BOUNDS[self.relation]
        bound = 0 - self.limit if self.relation == "max_drop" else self.limit
        return Check(title, found, f"{words} {bound:g}", bool(meets(figure.value, bound)))


@dataclass(frozen=True)
class Gate:
    """The rules for a version whose task is of this `kind`."""

    kind: Kind
    rules: tuple[Rule, ...] = ()

    @classmethod
    def read(cls, folder: Path, overrides: Sequence[str] = (), kind: Kind = "binary") -> Self:
        """The defaults in `folder`, then the files among `overrides`, then their other settings.

        `overrides` are `gate=NAME`, `gate=FILE.yaml` and `gate.KEY=VALUE`, with any key that a file may hold.
        """
        files, changes = [folder / "default.yaml", folder / f"{kind}.yaml"], []
        for override in overrides:
            key, _, value = override.removeprefix("+").partition("=")
            if key == "gate":
                files.append(Path(value).expanduser() if Path(value).suffix else folder / f"{value}.yaml")
            else:
                changes.append({key.removeprefix("gate."): _parse(value)})
        gate = cls(kind)
        for settings in [*map(_read_yaml, files), *changes]:
            gate = gate._with_settings(settings)
        return gate

    @property
    def own_rules(self) -> list[Rule]:
        """Those that read the version's own evidence."""
        return [rule for rule in self.rules if rule.cohort != CHAMPION]

    @property
    def paired_rules(self) -> list[Rule]:
        """Those that set its answers against the champion's."""
        return [rule for rule in self.rules if rule.cohort == CHAMPION and rule.metric != LATENCY]

    @property
    def latency_rules(self) -> list[Rule]:
        return [rule for rule in self.rules if rule.cohort == CHAMPION and rule.metric == LATENCY]

    def _with_settings(self, settings: Mapping[str, Any]) -> Self:
        """A key is `checks`, a check's name, `COHORT/METRIC.min` or the like, or a kind of task."""
        gate = self
        entries = settings.get("checks", [])
        for entry in entries if isinstance(entries, list) else [entries]:
            gate = gate._with_rule(Rule.parse(entry))
        for key, value in settings.items():
            if key != "checks" and key not in get_args(Kind):
                gate = gate._with_limit(str(key), value)
        if not isinstance(section := settings.get(self.kind, {}), Mapping):
            raise MavidhError(f"The gate's section {self.kind} must hold settings, not {section!r}.")
        return gate._with_settings(section) if section else gate

    def _with_rule(self, new: Rule) -> Self:
        rules = {rule.shorthand: rule for rule in self.rules}
        old = rules.get(new.shorthand, new)
        rules[new.shorthand] = replace(new, name=new.name or old.name, title=new.title or old.title)
        return replace(self, rules=tuple(rules.values()))

    def _with_limit(self, key: str, limit: Any) -> Self:
        if shorthand := _SHORTHAND.fullmatch(key):
            return self._with_rule(Rule(limit=limit, **shorthand.groupdict()))
        if key not in (names := dict.fromkeys(rule.name for rule in self.rules if rule.name)):
            raise MavidhError(
                f"The gate has no setting {key} for this {self.kind} task; it has {', '.join(names)}."
                " gate.COHORT/METRIC.min=LIMIT, or .max, adds a check."
            )
        rules = (replace(rule, limit=limit) if rule.name == key else rule for rule in self.rules)
        return replace(self, rules=tuple(rules))


def _read_yaml(path: Path) -> Mapping[str, Any]:
    if not path.is_file():
        raise MavidhError(f"There is no gate {path}.")
    if not isinstance(settings := _parse(path.read_bytes().decode(errors="replace")), Mapping):
        raise MavidhError(f"{path} does not hold a gate's settings as YAML.")
    return settings


class _Loader(yaml.SafeLoader):
    """Reads `1e-2` as a number, as Hydra does. PyYAML wants a decimal point in it."""


_Loader.add_implicit_resolver("tag:yaml.org,2002:float", re.compile(r"[-+]?\d+[eE][-+]?\d+$"), "-+0123456789")


def _parse(text: str) -> Any:
    try:
        return yaml.load(text, _Loader) if text else text
    except yaml.YAMLError:
        return text
