"""`triggers` in `folkmoot.yaml`: what comes of an event."""

from typing import Self

from pydantic import Field, model_validator

from folkmoot.flow.fields import Name, Section, SkillName
from folkmoot.flow.skills import Condition
from folkmoot.wire.content import Json


class Trigger(Section):
    event: str = Field(min_length=1)
    """A type."""
    if_: Condition | None = Field(default=None, alias="if")
    callers: list[Name] | None = None
    """Whose events it takes. An agent's are under the agent's name."""
    flow: SkillName | None = None
    wake: str | None = None
    """The correlation key of the tasks that wait for it."""
    with_: Json = Field(default="${event.data}", alias="with")
    subject: str | None = None
    """The person whom it is about, if that is not the event's own `subject`."""

    @model_validator(mode="after")
    def _one_effect(self) -> Self:
        if (self.flow is None) == (self.wake is None):
            raise ValueError("a trigger needs one of `flow` and `wake`")
        return self

    def templates(self) -> dict[str, Json]:
        return {"if": self.if_, "wake": self.wake, "with": self.with_, "subject": self.subject}
