"""`monitor` and `policies` in `folkmoot.yaml`."""

from typing import Annotated, Literal, Self

from pydantic import Field, PlainValidator, model_validator

from folkmoot.flow.fields import Duration, Name, OneOrMore, Section, SkillName
from folkmoot.wire.content import Json
from folkmoot.wire.subjects import OPERATOR

Action = Literal[
    "ignore", "alert", "lower_trust", "quarantine", "require_approval", "pause", "cancel"
]
RESTRAINTS: tuple[Action, ...] = ("lower_trust", "quarantine", "require_approval")
"""The actions that are taken against an agent, and last until its alert clears."""

_SERVES = {
    "trust": ("lower_trust",),
    "group": ("require_approval",),
    "shadow": ("quarantine",),
    **dict.fromkeys(("until", "probation", "pass_mark", "term"), RESTRAINTS),
}


def _settings(value: Json) -> Json:
    if isinstance(value, bool | dict):
        return value
    raise ValueError("write true, false, or its settings, as in {run: 'watch:Rude'}")


class MonitorSpec(Section):
    detectors: dict[Name, Annotated[bool | dict[str, Json], PlainValidator(_settings)]] = Field(
        default_factory=dict
    )
    quiet: Duration = 3_600_000
    """An alert that restrains nobody clears after this long with no finding."""


class Policy(Section):
    """What is done about a finding. The first policy that matches is followed."""

    when: Annotated[tuple[Name, ...], Field(min_length=1), OneOrMore] | None = None
    """Kinds of finding. This, `agents` and `skills` each match anything if left out."""
    agents: Annotated[tuple[Name, ...], Field(min_length=1), OneOrMore] | None = None
    skills: Annotated[tuple[SkillName, ...], Field(min_length=1), OneOrMore] | None = None
    do: Annotated[tuple[Action, ...], Field(min_length=1), OneOrMore]
    trust: float = Field(default=0.25, ge=0.001, lt=1)
    """What is left of the agent's weight in bids and votes."""
    group: Name = OPERATOR
    """Who approves its work."""
    shadow: float = Field(default=1, ge=0, le=1)
    """The share of tasks whose questions it is still put, to no effect on them."""
    until: Literal["earned", "cleared"] = "earned"
    probation: int = Field(default=20, ge=1, le=1000)
    """How many of its latest answers it is judged by."""
    pass_mark: float = Field(default=0.85, gt=0, le=1)
    term: Duration = 3_600_000
    """It is let back after this long with no answer to judge it by."""

    def matches(self, kind: str, agent: str, skill: str) -> bool:
        named = (kind, self.when), (agent, self.agents), (skill, self.skills)
        return all(names is None or name in names for name, names in named)

    @model_validator(mode="after")
    def _coherent(self) -> Self:
        if "ignore" in self.do and len(self.do) > 1:
            raise ValueError("`ignore` goes with no other action")
        if {"pause", "cancel"} <= set(self.do):
            raise ValueError("a task is paused or cancelled, not both")
        if self.when == ("unfairness",) and set(self.do) - {"alert", "ignore"}:
            raise ValueError("`unfairness` names no agent and no task, so it can only be an alert")
        for key, actions in _SERVES.items():
            if key in self.model_fields_set and not set(actions) & set(self.do):
                raise ValueError(f"`{key}` means nothing without {' or '.join(actions)} in `do`")
        return self
