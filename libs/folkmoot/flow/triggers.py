"""`triggers` in `folkmoot.yaml`: what comes of an event."""

import glob
from fnmatch import fnmatchcase
from typing import Annotated, Self

from pydantic import AfterValidator, Field, model_validator

from folkmoot.flow.edge import OWN_TYPES
from folkmoot.flow.fields import Condition, Duration, Name, Section, SkillName
from folkmoot.flow.schedule import Schedule, cron_expression, time_zone
from folkmoot.wire.content import Json
from folkmoot.wire.subjects import GATEWAY, MEMORY

_OWN = OWN_TYPES, f"{MEMORY}."


class Trigger(Section):
    event: str = Field(default="", min_length=1)
    """A type, in which `*` stands for any text. With `cron` it is that of the ticks."""
    cron: Annotated[str, AfterValidator(cron_expression)] = ""
    timezone: Annotated[str, AfterValidator(time_zone)] = "UTC"
    catch_up: Duration = Field(default=3_600_000, ge=1000)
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

    @model_validator(mode="after")
    def _one_cause(self) -> Self:
        if bool(self.event) == bool(self.cron):
            raise ValueError("a trigger needs one of `event` and `cron`")
        other = {"callers"} if self.cron else {"timezone", "catch_up"}
        for key in sorted(other & self.model_fields_set):
            raise ValueError(f"`{key}` needs `{'event' if self.cron else 'cron'}`")
        if schedule := self.schedule:
            return self.model_copy(update={"event": schedule.type, "callers": [GATEWAY]})
        return self

    @property
    def schedule(self) -> Schedule | None:
        return Schedule(self.cron, self.timezone, self.catch_up) if self.cron else None

    def takes(self, type: str) -> bool:
        """A `*` does not reach Folkmoot's own events, such as another trigger's ticks."""
        if "*" not in self.event or (type.startswith(_OWN) and not self.event.startswith(_OWN)):
            return type == self.event
        return fnmatchcase(type, "*".join(map(glob.escape, self.event.split("*"))))

    def templates(self) -> dict[str, Json]:
        return {"if": self.if_, "wake": self.wake, "with": self.with_, "subject": self.subject}
