"""The fact `offers`: who is enrolled for a skill, and how each has done."""

from dataclasses import dataclass

from folkmoot.protocols.job import Job
from folkmoot.wire.errors import Code, FolkmootError

OFFERS = "offers"


@dataclass(frozen=True, slots=True)
class Offer:
    agent: str
    owner: str
    alive: bool
    successes: int
    failures: int


def offers(job: Job, skill: str, only: str = "") -> list[Offer]:
    found = [Offer(**each) for each in job.fact(OFFERS, skill) if only in ("", each["agent"])]
    if not found:
        raise FolkmootError(
            Code.UNKNOWN_NAME,
            f"{only} does not offer {skill!r}" if only else f"no agent offers {skill!r}",
            "`folkmoot status` lists each agent's skills.",
        )
    return found
