"""The settings of a fine-tuned network, of the others in its ensemble, and of their student."""

from typing import Annotated, Any, Self

from omegaconf import OmegaConf
from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt, PositiveInt, model_validator

from mavidh.errors import MavidhError
from mavidh.stages.target import Target
from mavidh.training.severity.twins import TwinWeights


class MemberSettings(BaseModel):
    """`conf/network/vit.yaml` explains each."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    seed: NonNegativeInt
    epochs: PositiveInt
    films_per_epoch: PositiveInt
    batch_size: PositiveInt
    unrated_share: float = Field(ge=0, lt=1)
    backbone: Target
    layers: Target
    module: Target


class NetworkSettings(MemberSettings):
    """The other members and the student are given as changes to the first network's settings."""

    folds: int = Field(ge=2)
    fold: NonNegativeInt
    min_patients: NonNegativeInt
    head_steadiness: TwinWeights = TwinWeights()
    ensemble: dict[Annotated[str, Field(pattern=r"^\w+$")], MemberSettings]
    student: MemberSettings | None

    @model_validator(mode="before")
    @classmethod
    def _apply_changes(cls, given: Any) -> Any:
        if not isinstance(given, dict) or not isinstance(ensemble := given.get("ensemble"), dict):
            return given
        first = {name: given[name] for name in MemberSettings.model_fields if name in given}

        def changed(changes: Any) -> Any:
            return (
                OmegaConf.to_container(OmegaConf.merge(first, changes))
                if isinstance(changes, dict)
                else changes
            )

        others = {name: changed(changes) for name, changes in ensemble.items() if changes is not None}
        return given | {"ensemble": others, "student": changed(given.get("student"))}

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.fold >= self.folds:
            raise MavidhError(f"network.fold counts from 0, so it must be under network.folds, {self.folds}.")
        if "student" in self.ensemble:
            raise MavidhError("No member of network.ensemble can be called student: that is network.student.")
        return self

    @property
    def members(self) -> dict[str, MemberSettings]:
        """By name. The first has none."""
        return {
            "": MemberSettings(**{name: getattr(self, name) for name in MemberSettings.model_fields}),
            **self.ensemble,
        }

    @property
    def trained(self) -> dict[str, MemberSettings]:
        """The members, and any student."""
        return self.members | ({"student": self.student} if self.student else {})
