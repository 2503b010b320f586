"""A detector, and what it finds."""

from collections.abc import Iterable
from typing import Annotated, ClassVar

from pydantic import BaseModel, ConfigDict, Field, FiniteFloat

from folkmoot.monitoring.observations import (
    Called,
    Ended,
    Judged,
    Minute,
    Refused,
    Round,
    Said,
    Tick,
    Work,
)
from folkmoot.wire.content import Json


class Series(BaseModel, frozen=True, extra="forbid"):
    """What an alert plots. The last 200 values are kept."""

    label: Annotated[str, Field(max_length=200)]
    values: tuple[FiniteFloat, ...]
    """Oldest first."""
    usual: FiniteFloat | None = None
    """The level that was expected."""
    change: int | None = None
    """The index of the value at which the trouble seems to begin."""


class Finding(BaseModel, frozen=True, extra="forbid"):
    """Findings of one kind about one agent and skill make one alert, however often they come.

    Content goes in `quotes` alone, which is erased with the task.
    """

    kind: Annotated[str, Field(pattern=r"^[a-z][a-z0-9_-]{0,62}$")]
    agent: Annotated[str, Field(max_length=128)]
    reason: str
    """One line, with the figures."""
    skill: Annotated[str, Field(max_length=256)] = ""
    task: Annotated[str, Field(max_length=1024)] = ""
    """The task that is itself in trouble, which a policy may pause or cancel."""
    others: tuple[str, ...] = ()
    """Other agents that have a part in it."""
    tasks: tuple[str, ...] = ()
    """Evidence. The last 20 are kept, as of `messages`."""
    messages: tuple[str, ...] = ()
    figures: dict[str, FiniteFloat] = Field(default_factory=dict, max_length=32)
    quotes: dict[str, Json] = Field(default_factory=dict)
    """By task, what was said in it."""
    series: Series | None = None


Findings = Iterable[Finding]


class Detector(BaseModel):
    """Define the methods that you need, and yield findings from them.

    Its fields are its settings, which YAML may give, and its memory, which is saved as JSON and
    comes back after a restart. Keep that bounded, and keep digests in it, never content.
    """

    model_config = ConfigDict(extra="forbid", ser_json_inf_nan="constants")

    kinds: ClassVar[tuple[str, ...]] = ()
    """Those that it may find, by which `check` knows a policy's misspelling."""

    def said(self, said: Said, /) -> Findings | None:
        """Every message, so be quick."""

    def began(self, work: Work, /) -> Findings | None: ...

    def ended(self, ended: Ended, /) -> Findings | None: ...

    def decided(self, round: Round, /) -> Findings | None: ...

    def noted(self, minute: Minute, /) -> Findings | None: ...

    def judged(self, judged: Judged, /) -> Findings | None: ...

    def refused(self, refused: Refused, /) -> Findings | None: ...

    def called(self, called: Called, /) -> Findings | None: ...

    def tick(self, tick: Tick, /) -> Findings | None: ...

    def forget(self, agent: str, skill: str, /) -> None:
        """The agent has left quarantine, so drop what is held against it. No skill means all."""


HOOKS: dict[type, str] = {
    Said: "said",
    Work: "began",
    Ended: "ended",
    Round: "decided",
    Minute: "noted",
    Judged: "judged",
    Refused: "refused",
    Called: "called",
    Tick: "tick",
}
