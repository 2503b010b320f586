"""What a caller's name for a flow or a skill stands for, by a recent roster."""

import math
import time
from typing import NamedTuple

from folkmoot.flow.fields import suggest
from folkmoot.host.directory import fetch_roster
from folkmoot.host.member import Member
from folkmoot.protocols.offers import FLOW
from folkmoot.protocols.perform import HANDLER
from folkmoot.protocols.roster import Roster
from folkmoot.wire import subjects
from folkmoot.wire.content import Json
from folkmoot.wire.errors import Code, FolkmootError

_ROSTER_SECONDS = 2.0


class Target(NamedTuple):
    agent: str
    """Who is to be asked."""
    skill: str
    is_flow: bool = False
    schema: Json = None
    """Of its input."""


class Names:
    def __init__(self, member: Member) -> None:
        self._member = member
        self._roster = Roster()
        self._roster_at = -math.inf
        self._found: dict[str, Target] = {}

    async def resolve(self, name: str) -> Target:
        """A flow, a `skill` or an `agent.skill`."""
        if name.startswith((HANDLER, f"{subjects.MEMORY}.")):  # Neither is in the roster.
            return Target(subjects.COORDINATOR, name)
        for stale_after in (_ROSTER_SECONDS, 0):
            if (now := time.monotonic()) - self._roster_at >= stale_after:
                self._roster_at = now  # Meanwhile other calls go by the old one.
                self._roster = await fetch_roster(self._member) or Roster(unheard=["monitor"])
                self._found = {}
            if target := self._found.get(name) or self._find(name):
                self._found[name] = target
                return target
        raise self._unknown(name)

    def _find(self, name: str) -> Target | None:
        roster, (agent, _, skill) = self._roster, name.rpartition(".")
        listing = roster.agents.get(agent)
        if skill not in (listing.skills if listing else () if agent else roster.inputs):
            return None
        runner = next((o["agent"] for o in roster.offers(skill) if o["kind"] == FLOW), None)
        agent = agent or runner or subjects.COORDINATOR
        return Target(agent, skill, agent == runner, roster.inputs[skill])

    def _unknown(self, name: str) -> FolkmootError:
        roster = self._roster
        if roster.unheard:
            waiting = ", ".join(roster.unheard)
            return FolkmootError(Code.UNREACHABLE, f"the stack still waits for {waiting}")
        direct = [f"{a}.{s}" for a, each in roster.agents.items() for s in each.skills]
        return FolkmootError(
            Code.UNKNOWN_NAME,
            f"there is no flow or skill {name!r}",
            suggest(name, direct if name.rpartition(".")[0] else roster.inputs),
        )
