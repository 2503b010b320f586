"""The fact `offers`: who is enrolled for a skill, and how each has done."""

from collections.abc import Sequence
from dataclasses import dataclass

from folkmoot.mechanisms.bidding import Prospect, trust
from folkmoot.mechanisms.standing import WHOLE, Form
from folkmoot.protocols.job import Job
from folkmoot.wire.content import token
from folkmoot.wire.errors import Code, FolkmootError
from folkmoot.wire.subjects import MEMORY

OFFERS = "offers"
STANDING = "standing"
"""The kind of minute in which a decision tells what standing it went by."""
ADD_MEMORY = "Add `memory: {}` to folkmoot.yaml."

SKILL = "skill"
EFFECT = "effect"
"""A skill that changes the world. A rival cannot know what it did, so it is never replaced."""
FLOW = "flow"


@dataclass(frozen=True, slots=True)
class Offer:
    agent: str
    owner: str
    alive: bool
    successes: int
    failures: int
    kind: str = SKILL
    owner_record: Sequence[int] | None = None
    """The owner's successes and failures. Without them the agent stands for itself, as it does
    where no other owner offers the skill."""
    standing: Sequence[int] | None = None
    """The agent's `Form`, if it has rivals. Without one, the counts above decide."""
    owner_standing: Sequence[int] | None = None
    credence: int = WHOLE
    """What a policy has left of the trust in it, in thousandths."""
    owner_credence: int = WHOLE
    """The least of any key that its owner has had."""
    quarantined: bool = False
    shadow: int = 0
    approval: str = ""
    seal: str = ""
    """On the first offer, the monitor's signature over all their standings."""

    @property
    def form(self) -> Form | None:
        """What it is held to against its rivals: its owner's, if other owners compete."""
        held_to = self.owner_standing or self.standing
        return Form(*held_to) if held_to else None

    def prospects(self, seed: str) -> tuple[Prospect, Prospect]:
        """Against its rivals, and among its owner's agents. An owner has one draw, for any keys."""
        if not self.standing:
            counts = self.successes, self.failures
            return Prospect.counted(*self.owner_record or counts), Prospect.counted(*counts)
        own = Prospect.drawn(Form(*self.standing), token(seed, "agent", self.agent), self.credence)
        if not self.owner_standing:
            return own, own
        seed = token(seed, "owner", self.owner)
        return Prospect.drawn(Form(*self.owner_standing), seed, self.owner_credence), own

    @property
    def merit(self) -> int:
        """Ranks it among its owner's agents."""
        if not self.standing:
            return trust(self.successes, self.failures)
        own = Form(*self.standing)
        return own.reliability * own.accuracy * self.credence

    @property
    def keeps_own_time(self) -> bool:
        """Only it knows when it waits for a person, or must not be given up on."""
        return self.kind != SKILL

    @property
    def trust(self) -> int:
        """How far its owner can be relied on to answer, in thousandths."""
        if self.owner_standing:
            return max(Form(*self.owner_standing).reliability, 1)
        return max(trust(*self.owner_record or (0, 0)), 1)


def offers(job: Job, skill: str, only: str = "") -> list[Offer]:
    """Without those in quarantine, if the skill can do without them.

    Memory's skills go by their full names, so they are no rivals to an agent's of one name.
    """
    name = f"{MEMORY}.{skill}" if only == MEMORY else skill
    found = [Offer(**each) for each in job.fact(OFFERS, name) if only in ("", each["agent"])]
    if not found and only == MEMORY:
        raise FolkmootError(Code.UNKNOWN_NAME, "this project has no memory", ADD_MEMORY)
    if not found:
        raise FolkmootError(
            Code.UNKNOWN_NAME,
            f"{only} does not offer {skill!r}" if only else f"no agent offers {skill!r}",
            "`folkmoot status` lists each agent's skills.",
        )
    if any(each.quarantined for each in found) and not why_spared(found):
        return [each for each in found if not each.quarantined]
    return found


def set_aside(job: Job, skill: str) -> list[Offer]:
    """Those that `offers` leaves out."""
    facts = job.fact(OFFERS, skill)
    found = [Offer(**each) for each in facts] if any("quarantined" in f for f in facts) else []
    return [] if why_spared(found) else [each for each in found if each.quarantined]


def why_spared(offered: Sequence[Offer]) -> str:
    """Why a skill's agents keep their work even in quarantine. Empty if they do not."""
    if any(each.kind == EFFECT for each in offered):
        return "it has effects, which a rival might repeat"
    free = any(each.alive and not each.quarantined for each in offered)
    return "" if free else "no other live agent is free to"
