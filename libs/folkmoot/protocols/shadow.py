"""Shadow questions: how an agent in quarantine shows that it has mended, at no risk to a task."""

from folkmoot.mechanisms.standing import WHOLE
from folkmoot.protocols.brief import Order
from folkmoot.protocols.budget import Allowance, Purse
from folkmoot.protocols.fipa import FIPA_QUERY
from folkmoot.protocols.job import Job
from folkmoot.protocols.offers import set_aside
from folkmoot.v1.envelope_pb2 import QUERY_REF
from folkmoot.wire.content import encode, token
from folkmoot.wire.envelope import DELEGATED
from folkmoot.wire.subjects import PLATFORM

SHADOW = "~shadow"
"""How the step of a question ends, whose answer nobody will use."""

_SHADOW_MS = 300_000
_MOST_SHADOWS, _MOST_SHADOW_BYTES, _MOST_NAMED = 8, 64 * 1024, 16


def shadow(job: Job, skill: str, order: Order, step: str, allowance: Allowance) -> None:
    """Say who is left out, and put them the question too, so that they can earn their way back.

    Nobody waits for their answers, and they can neither delegate nor emit. A task with a budget
    pays for none, and work that an agent has set would prove nothing.
    """
    if not (aside := set_aside(job, skill)):
        return
    agents = [offer.agent for offer in aside[:_MOST_NAMED]]
    says = f"left out of {skill}, in quarantine: {', '.join(agents)}"
    job.minute({"kind": "quarantine", "step": step, "says": says, "agents": agents})

    content, lot = order.content(skill), token(job.task, step)
    asked = job.opening.envelope
    counts = asked.sender in PLATFORM and DELEGATED not in asked.labels
    if not counts or allowance.purse.left or len(encode(content)) > _MOST_SHADOW_BYTES:
        return
    may_see = (offer for offer in aside if offer.alive and not offer.approval)
    drawn = [offer for offer in may_see if int(lot, 16) % WHOLE < offer.shadow]
    deadline = min(allowance.deadline, job.now + _SHADOW_MS)
    for offer in sorted(drawn, key=lambda each: token(lot, each.agent))[:_MOST_SHADOWS]:
        query = job.begin(FIPA_QUERY, offer.agent, skill, step + SHADOW, 1)
        job.say(query, QUERY_REF, *content, Allowance(deadline, 1, Purse({"hops": 1})))
        job.leave(query)
