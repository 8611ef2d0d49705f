"""The settings that a sweep varies, from Hydra's sweep syntax."""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

from hydra.core.config_loader import ConfigLoader
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import IntervalSweep, Override, Quote, QuotedString
from optuna import Trial

from mavidh.errors import MavidhError

Point = dict[str, Any]  # Optuna's parameters, by the names of their axes


@dataclass(frozen=True)
class Axis:
    key: str  # as in an override, with its `+` if it has one
    name: str  # the same key can mean different things in two branches, so theirs say which
    values: tuple[str, ...] = ()
    interval: IntervalSweep | None = None
    branches: Mapping[str, Space] = field(default_factory=dict)  # what else varies, with each value

    @classmethod
    def of(cls, override: Override) -> Self:
        key, sweep = override.get_key_element(), override.value()
        if isinstance(sweep, IntervalSweep):
            ends = sweep.start, sweep.end
            if "log" in sweep.tags and min(ends) <= 0:  # type: ignore[type-var, operator]
                raise MavidhError(f"A log scale needs an interval above 0, unlike {override.input_line}.")
            return cls(key, key, interval=sweep)
        if not override.is_sweep_override():
            return cls(key, key, (override.get_value_string(),))
        if not (values := tuple(dict.fromkeys(override.sweep_string_iterator()))):
            raise MavidhError(f"{override.input_line} has no values.")
        return cls(key, key, values)

    @property
    def is_numeric(self) -> bool:
        return all(value.lstrip("-")[:1].isdigit() for value in self.values)

    def suggest(self, trial: Trial) -> Any:
        """A value of an interval, otherwise the place of one in `values`."""
        if self.interval:
            low, high = sorted((self.interval.start, self.interval.end))  # type: ignore[type-var]
            draw: Any = trial.suggest_int if isinstance(low, int) else trial.suggest_float
            return draw(self.name, low, high, log="log" in self.interval.tags)
        if self.is_numeric:
            return trial.suggest_int(self.name, 0, len(self.values) - 1)
        return trial.suggest_categorical(self.name, range(len(self.values)))

    def text(self, drawn: Any) -> str:
        if not self.interval:
            return self.values[drawn]
        return str(drawn if isinstance(drawn, int) else float(f"{drawn:.4g}"))

    def place(self, drawn: Any) -> float:
        """Lower for what was written first."""
        return abs(drawn - self.interval.start) if self.interval else drawn

    def below(self, drawn: Any) -> Space:
        return self.branches.get(self.text(drawn), Space(()))

    def choices(self) -> Sequence[Any]:
        return [self.interval.start] if self.interval else range(len(self.values))


@dataclass(frozen=True)
class Space:
    axes: tuple[Axis, ...]

    @property
    def size(self) -> float:
        return math.prod(
            math.inf if axis.interval else sum(axis.below(each).size for each in axis.choices())
            for axis in self.axes
        )

    def points(self) -> Iterator[Point]:
        """In the order written. Of an interval, only its start."""
        if not self.axes:
            yield {}
            return
        first, rest = self.axes[0], self.axes[1:]
        for drawn in first.choices():
            for others in Space(first.below(drawn).axes + rest).points():
                yield {first.name: drawn} | others

    def samples(self) -> Iterator[Point]:
        """A few points, among which every option occurs."""
        start = next(self.points())
        yield start
        for axis in self.axes:
            for drawn in [] if axis.is_numeric else axis.choices():
                yield from (start | {axis.name: drawn} | below for below in axis.below(drawn).samples())

    def suggest(self, trial: Trial) -> Point:
        return {axis.name: drawn for axis, drawn in self._walk(lambda axis: axis.suggest(trial))}

    def overrides(self, point: Point) -> list[str]:
        return [f"{axis.key}={axis.text(drawn)}" for axis, drawn in self._at(point)]

    def varied(self, point: Point) -> dict[str, str]:
        """The values of the axes that have several, by key."""
        return {_bare(axis.key): axis.text(drawn) for axis, drawn in self._at(point) if len(axis.values) != 1}

    def varying(self, *, nested: bool = False) -> list[str]:
        """The keys that have several values; if `nested`, also those that only some options have."""
        keys = [_bare(axis.key) for axis in self.axes if len(axis.values) != 1]
        below = [axis.below(each) for axis in self.axes for each in axis.choices()] if nested else []
        return list(dict.fromkeys(keys + [key for each in below for key in each.varying(nested=True)]))

    def title(self, point: Point) -> str:
        """Such as `scorer=tree max_depth=3`."""
        varied = self.varied(point)
        endings = Counter(_ending(key) for key in varied)
        names = [key if endings[_ending(key)] > 1 else _ending(key) for key in varied]
        return " ".join(map("{}={}".format, names, varied.values(), strict=True)) or "as given"

    def order(self, point: Point) -> list[float]:
        return [axis.place(drawn) for axis, drawn in self._at(point)]

    def keys(self) -> set[str]:
        nested = (key for axis in self.axes for each in axis.branches.values() for key in each.keys())  # noqa: SIM118
        return {*nested, *(_bare(axis.key) for axis in self.axes)}

    def narrowed(self, given: Axis) -> Space:
        """With the values of `given`, wherever its key occurs."""

        def narrow(axis: Axis) -> Axis:
            if _bare(axis.key) == _bare(given.key):
                return replace(axis, values=given.values, interval=given.interval)
            return replace(
                axis, branches={name: each.narrowed(given) for name, each in axis.branches.items()}
            )

        return Space(tuple(map(narrow, self.axes)))

    def _at(self, point: Point) -> Iterator[tuple[Axis, Any]]:
        return self._walk(lambda axis: point[axis.name])

    def _walk(self, choose: Callable[[Axis], Any]) -> Iterator[tuple[Axis, Any]]:
        for axis in self.axes:
            yield axis, (drawn := choose(axis))
            yield from axis.below(drawn)._walk(choose)


def read_space(
    configured: Mapping[str, Any], arguments: list[str], loader: ConfigLoader
) -> tuple[Space, list[str]]:
    """The space, and the arguments that are the same for every trial."""
    parser = OverridesParser.create(loader)

    def read(entries: Mapping[str, Any], suffix: str) -> Space:
        axes = []
        for key, values in entries.items():
            options = values if isinstance(values, Mapping) else {}
            if isinstance(values, list | Mapping):
                listed = ",".join(map(_as_override, values))
            else:  # text is in Hydra's sweep syntax already
                listed = values if isinstance(values, str) else _as_override(values)
            branches = {
                _as_override(name): read(each or {}, f"{suffix} ({name})") for name, each in options.items()
            }
            axis = Axis.of(parser.parse_override(f"{key}={listed}"))
            axes.append(replace(axis, name=_bare(key) + suffix, branches=branches))
        return Space(tuple(axes))

    space, fixed = read(configured, ""), []
    for argument, override in zip(arguments, parser.parse_overrides(arguments), strict=True):
        if override.key_or_group in space.keys() and not override.is_delete():  # noqa: SIM118
            space = space.narrowed(Axis.of(override))
        elif override.is_sweep_override():
            space = Space((*space.axes, Axis.of(override)))
        elif override.key_or_group.partition(".")[0] != "sweep":
            fixed.append(argument)
    return space, fixed


def _as_override(value: Any) -> str:
    """One value from a YAML file, in Hydra's grammar."""
    if isinstance(value, Mapping):
        return "{" + ",".join(f"{key}:{_as_override(each)}" for key, each in value.items()) + "}"
    if isinstance(value, list):
        return f"[{','.join(map(_as_override, value))}]"
    if isinstance(value, str) and not re.fullmatch(r"[\w./:@$+{}-]+|\[.*\]", value):
        return QuotedString(value, Quote.single).with_quotes()
    return "null" if value is None else str(value)


def _bare(key: str) -> str:
    return key.lstrip("+~")


def _ending(key: str) -> str:
    return key.rpartition(".")[2]
