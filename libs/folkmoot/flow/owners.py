"""`owners` in `folkmoot.yaml`: the limits that an owner is certified within."""

from typing import Annotated

from pydantic import AfterValidator, Field

from folkmoot.flow.fields import Section, Size
from folkmoot.identity.trust import covers
from folkmoot.wire.subjects import NAME


def name_pattern(pattern: str) -> str:
    if not NAME.fullmatch(pattern.removesuffix("*")):
        raise ValueError(f"{pattern[:70]!r} is neither a name, nor the start of one and then *")
    return pattern


class OwnerSpec(Section):
    agents: tuple[Annotated[str, AfterValidator(name_pattern)], ...] = ()
    """The names that a team may give its agents."""
    skills: tuple[str, ...] = ()
    """What they may offer, and with `on:` before it, the events that they may subscribe to."""
    count: int | None = Field(default=None, ge=1, le=1000)
    rate: int | None = Field(default=None, ge=10, le=10**9)
    """Messages a second on the bus."""
    storage: Annotated[Size, Field(ge=10**6, lt=2**62)] | None = None
    """Bytes written in a day."""
    delay: int | None = Field(default=None, ge=1000, le=10**10)
    """For `strangers`: the squarings that each pays with."""

    def may_offer(self, agent: str, skill: str) -> bool:
        """With no `agent`: under any name."""
        named = not (agent and self.agents) or covers(self.agents, agent)
        return named and covers(self.skills or ["*"], skill)
