"""The fact `offers`: who is enrolled for a skill, and how each has done."""

from collections.abc import Sequence
from dataclasses import dataclass

from folkmoot.mechanisms.bidding import trust
from folkmoot.protocols.job import Job
from folkmoot.wire.errors import Code, FolkmootError
from folkmoot.wire.subjects import MEMORY

OFFERS = "offers"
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

    @property
    def keeps_own_time(self) -> bool:
        """Only it knows when it waits for a person, or must not be given up on."""
        return self.kind != SKILL

    @property
    def trust(self) -> int:
        """The weight of its owner's word, in thousandths. It is the same for all of an owner's."""
        return max(trust(*self.owner_record or (0, 0)), 1)


def offers(job: Job, skill: str, only: str = "") -> list[Offer]:
    """Memory's skills go by their full names, so they are no rivals to an agent's of one name."""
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
    return found
