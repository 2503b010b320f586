"""The worker's script: bid if called to, then run the skill and pass on what it returns."""

from functools import partial

from folkmoot.protocols.job import Job
from folkmoot.v1.envelope_pb2 import ACCEPT_PROPOSAL, CFP, PROPOSE
from folkmoot.wire.content import Json
from folkmoot.wire.envelope import NEVER, error_from
from folkmoot.wire.errors import Code, FolkmootError

BID = "bid"
"""The fact that holds this agent's bid for a skill, or None if it has no such skill."""


async def perform(job: Job) -> Json:
    order = job.opening
    if order.envelope.performative == CFP:
        bid = job.fact(BID, job.served.skill)
        if bid is None:
            raise FolkmootError(Code.UNKNOWN_NAME, f"{job.served.skill!r} is not offered here")
        job.say(job.served, PROPOSE, "folkmoot.bid", bid)
        award = await job.hear(NEVER)
        if award is None or award.envelope.performative != ACCEPT_PROPOSAL:
            return None
        order = award
    outcome = await job.work(order)
    if "error" in outcome:
        raise error_from(outcome["error"])
    return outcome["output"]


SKILL = "skill/1"
skill_machine = partial(Job, SKILL, perform)
