"""Every move of the champion, kept in the registry as the versions of the model `NAME-history`.

The registry has no transactions and no locks, and a team shares nothing else. But it numbers a model's
versions one at a time, and stores each whole or not at all. So a move is decided by writing its entry, which
names the last entry that its author saw: if another got in between, the later one is void. Only then is the
alias moved, and the entry marked as done. Whoever finds an entry that is not done can finish it.
"""

from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from typing import Self

from mlflow.entities.model_registry import ModelVersion

from mavidh.errors import MavidhError
from mavidh.registry.versions import ensure_model, history_model, versions
from mavidh.serving.locate import CHAMPION
from mavidh.tracking.provenance import user_name
from mavidh.tracking.store import client, write_shared

PROMOTED, FORCED, ROLLED_BACK, SET_BY_HAND = "promoted", "forced", "rolled back", "set by hand"


@dataclass(frozen=True)
class Move:
    number: int
    kind: str
    version: str
    replaced: str
    who: str
    when: str
    why: str
    done: bool

    @classmethod
    def of(cls, entry: ModelVersion) -> Self:
        when = datetime.fromtimestamp(entry.creation_timestamp / 1000, UTC).strftime("%Y-%m-%d %H:%M:%S UTC")
        tags = {key: entry.tags.get(key, "") for key in ("kind", "version", "replaced", "who", "why")}
        return cls(int(entry.version), when=when, done="done" in entry.tags, **tags)

    def __str__(self) -> str:
        return f"{self.kind} by {self.who} at {self.when}" + f": {self.why}" * bool(self.why)


@dataclass(frozen=True)
class History:
    """A model's moves and its champion, at the time of reading."""

    name: str
    moves: list[Move]
    champion: str  # empty if there is none

    @classmethod
    def read(cls, name: str) -> Self:
        # The alias is read last, so that a move made meanwhile is one that `moves` lacks.
        entries, model = versions(history_model(name)), client().get_registered_model(name)
        moves: list[Move] = []
        for entry in entries:
            of_this_model = entry.creation_timestamp >= model.creation_timestamp  # not of a deleted namesake
            follows = int(entry.tags.get("follows", -1))  # a void entry that is being deleted has no tags
            if of_this_model and follows >= (moves[-1].number if moves else 0):
                moves.append(Move.of(entry))
        return cls(name, moves, str(model.aliases.get(CHAMPION, "")))

    @property
    def unfinished(self) -> Move | None:
        return self.moves[-1] if self.moves and not self.moves[-1].done else None

    def settled(self) -> Self:
        """Finishes a move that was interrupted, and records one that was made in MLflow itself."""
        if self.unfinished:
            return self._finish()
        if self.champion and self.champion != (self.moves[-1].version if self.moves else ""):
            return self.move(SET_BY_HAND, self.champion, "the alias was moved outside mavidh, with no gate")
        return self

    def earlier_champions(self) -> list[str]:
        """Those that rollbacks would restore, the next one first. Deleted versions are passed over."""
        line: list[str] = []
        for move in self.moves:
            if move.kind == ROLLED_BACK:
                while line and line.pop() != move.version:
                    pass
            line.append(move.version)
        kept = {str(version.version) for version in versions(self.name)} - {self.champion}
        return [version for version in reversed(line) if version in kept]

    def move(self, kind: str, version: str, why: str, gate_table: str = "") -> Self:
        """Make `version` the champion, unless it has been moved since this history was read."""
        last = self.moves[-1] if self.moves else None
        tags = {
            "kind": kind,
            "version": version,
            "replaced": last.version if last else "",
            "who": "someone" if kind == SET_BY_HAND else user_name(),
            "why": why,
            "follows": str(last.number if last else 0),
        }
        ensure_model(
            history_model(self.name), "Each version records a move of the champion. Do not edit them."
        )
        entry = client().create_model_version(
            history_model(self.name),
            f"models:/{self.name}/{version}",
            tags=tags,
            description=f"Version {version} {kind}." + f"\n\n```\n{gate_table}\n```" * bool(gate_table),
        )
        now = self.read(self.name)
        if not any(move.number == int(entry.version) for move in now.moves):
            client().delete_model_version(entry.name, entry.version)
            raise MavidhError(
                f"Someone else has just moved the champion of {self.name}. Look, and try again."
            )
        return now._finish()

    def _finish(self) -> Self:
        move = self.moves[-1]
        set_tag = partial(write_shared, client().set_model_version_tag)
        if any(str(version.version) == move.version for version in versions(self.name)):
            write_shared(client().set_registered_model_alias, self.name, CHAMPION, move.version)
            set_tag(self.name, move.version, f"move {move.number}", str(move))
        set_tag(history_model(self.name), str(move.number), "done", "true")
        now = self.read(self.name)
        # If a later move was made meanwhile, the lines above overwrote its alias, so finish that move again.
        return now if now.moves[-1].number == move.number else now._finish()
