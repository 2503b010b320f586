"""`owners` in `folkmoot.yaml`: the limits that an owner is certified within."""

import math
import re
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, Field

from folkmoot.flow.fields import Section
from folkmoot.identity.trust import covers
from folkmoot.wire.content import Json
from folkmoot.wire.subjects import NAME

_SIZE = re.compile(r"(\d{1,9}(?:\.\d+)?) ?(?:([kmgt])(i?))?b?", re.IGNORECASE)


def name_pattern(pattern: str) -> str:
    if not NAME.fullmatch(pattern.removesuffix("*")):
        raise ValueError(f"{pattern[:70]!r} is neither a name, nor the start of one and then *")
    return pattern


def _bytes(value: Json) -> int:
    if not (found := _SIZE.fullmatch(str(value).strip())):
        raise ValueError(f"{value!r} is no size; write it like 500MB or 2GiB")
    power = " kmgt".index((found[2] or " ").lower())
    return round(float(found[1]) * math.pow(1024 if found[3] else 1000, power))


Size = Annotated[int, BeforeValidator(_bytes)]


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
