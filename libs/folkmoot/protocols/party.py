"""A worker's part in a sitting: what it checks before it joins, and each protocol's script."""

from collections.abc import Awaitable, Callable

from folkmoot.protocols import aggregate, agree, gossip, secure_sum, solve
from folkmoot.protocols.fibers import Script
from folkmoot.protocols.job import Job
from folkmoot.protocols.sitting import Sitting, Skill, Summons
from folkmoot.wire.content import Json
from folkmoot.wire.errors import Code, FolkmootError
from folkmoot.wire.subjects import COORDINATOR

PARTS: dict[str, Callable[[Sitting, Skill], Awaitable[Json]]] = {
    "certify": agree.endorse,
    "gossip": gossip.take_part,
    "noise": aggregate.take_part,
    "paxos": agree.take_part,
    "secure": secure_sum.take_part,
    "solve": solve.take_part,
}


async def take_part(
    job: Job, summons: Summons, callers: list[str] | None, work: Callable[[], Script]
) -> Json:
    chair = job.served.id.partition(".")[0]
    sitting = Sitting(job, job.served.skill, summons, job.opening.deadline, chair)
    job.admit_caller(callers)
    if callers is None and summons.by != COORDINATOR:
        message = f"{summons.by} may not convene {job.agent}, as only the project's flows may"
        raise FolkmootError(Code.FORBIDDEN, message, "Add it to `callers`.")
    seat, once = sitting.seats.get(job.agent), len(summons.seats)
    if not (seat and seat.job == job.key and len(summons.owners) == len(sitting.seats) == once):
        raise FolkmootError(Code.FORBIDDEN, "the summons does not seat each owner once")

    async def skill() -> Json:
        """On a branch of its own, so that words which come meanwhile are kept."""
        return (await job.gather([work()]))[0]

    return await PARTS[summons.terms.protocol](sitting, skill)
