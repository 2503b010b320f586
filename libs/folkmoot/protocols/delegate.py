"""Getting a skill done by someone else: bidding, the award, and re-award when the winner fails."""

from dataclasses import dataclass

from folkmoot.mechanisms.bidding import WHOLE, Bid, best
from folkmoot.protocols.budget import Allowance
from folkmoot.protocols.conversation import Conversation
from folkmoot.protocols.fipa import FIPA_CONTRACT_NET, FIPA_REQUEST, PROPOSED
from folkmoot.protocols.job import Job
from folkmoot.protocols.offers import Offer, offers
from folkmoot.v1.envelope_pb2 import ACCEPT_PROPOSAL, CFP, INFORM, PROPOSE, REQUEST
from folkmoot.wire.content import Json
from folkmoot.wire.envelope import Message
from folkmoot.wire.errors import Code, FolkmootError

BIDDING_MS = 2000
"""How long a call for proposals waits for the rest, once it has one bid."""
WATCH_MS = 2000, 30_000
"""The first and the longest pause between looks at whether a winner is alive."""


@dataclass(frozen=True, slots=True)
class Errand:
    skill: str
    input: Json
    step: str
    attempt: int
    timeout: int
    """For each agent that is tried, in milliseconds."""
    allowance: Allowance


async def delegate(job: Job, errand: Errand, only: str = "") -> Json:
    """Try the agents that offer the skill, best first, until one answers."""
    tried: set[str] = set()
    failure: FolkmootError | None = None
    while True:
        rivals = [offer for offer in offers(job, errand.skill, only) if offer.agent not in tried]
        if failure and (not rivals or job.now >= errand.allowance.deadline):
            raise failure
        if len(rivals) == 1:
            conversation = _begin(job, errand, rivals[0].agent, bidding=False)
        else:
            conversation = await _choose(job, errand, rivals)
        tried.add(conversation.peer)
        try:
            return await _entrust(job, errand, conversation, {o.agent for o in rivals} - tried)
        except FolkmootError as error:
            job.hang_up(error.code)
            failure = error


async def request(job: Job, errand: Errand, agent: str) -> Json:
    """Ask one of the platform's own agents, which has no rivals."""
    try:
        return await _entrust(job, errand, _begin(job, errand, agent, bidding=False), set())
    except FolkmootError as error:
        job.hang_up(error.code)
        raise


def _begin(job: Job, errand: Errand, agent: str, *, bidding: bool) -> Conversation:
    protocol = FIPA_CONTRACT_NET if bidding else FIPA_REQUEST
    return job.begin(protocol, agent, errand.skill, errand.step, errand.attempt)


async def _choose(job: Job, errand: Errand, rivals: list[Offer]) -> Conversation:
    """Call for proposals, and turn down all but the best. The call shows nobody the input."""
    called = {o.agent: o for o in rivals if o.alive} or {o.agent: o for o in rivals}
    conversations = {agent: _begin(job, errand, agent, bidding=True) for agent in called}
    for conversation in conversations.values():
        job.say(conversation, CFP, "", None)

    bids: dict[str, Bid] = {}
    awaited = set(called)
    closes = min(job.now + errand.timeout, errand.allowance.deadline)
    while awaited and (answer := await job.hear(closes)):
        bidder = answer.envelope.sender
        awaited.discard(bidder)
        if answer.envelope.performative == PROPOSE:
            bids[bidder] = read_bid(answer, called[bidder])
            closes = min(closes, job.now + BIDDING_MS)

    standing = [bid for bid in bids.values() if conversations[bid.agent].stage is PROPOSED]
    if not standing:
        job.hang_up()
        raise FolkmootError(
            Code.TIMEOUT if awaited else Code.SKILL_FAILED,
            f"none of {', '.join(called)} bid for {errand.skill}",
            "See whether they are running with `folkmoot status`.",
        )
    winner = conversations[best(standing, seed=f"{job.task}/{errand.step}").agent]
    job.hang_up(but=winner)
    return winner


def read_bid(proposal: Message, offer: Offer) -> Bid:
    def claim(name: str) -> int:
        value = proposal.value.get(name) if isinstance(proposal.value, dict) else None
        return min(max(value, 0), WHOLE) if isinstance(value, int) else 0

    return Bid(
        offer.agent,
        proposal.owner,
        claim("capability"),
        claim("availability"),
        offer.successes,
        offer.failures,
    )


async def _entrust(job: Job, errand: Errand, conversation: Conversation, rivals: set[str]) -> Json:
    """Hand over the input, and wait. Whoever never answers keeps the tokens that it was handed."""
    agent, skill = conversation.peer, errand.skill
    share = errand.allowance.share(2 if rivals else 1).until(job.now + errand.timeout)
    award = ACCEPT_PROPOSAL if conversation.protocol is FIPA_CONTRACT_NET else REQUEST
    job.say(conversation, award, f"{skill}.input", errand.input, share)

    pause, longest = WATCH_MS
    while True:
        look = min(job.now + pause, share.deadline) if rivals else share.deadline
        if answer := await job.hear(look):
            break
        if job.now >= share.deadline:
            raise FolkmootError(
                Code.TIMEOUT,
                f"{agent} did not finish {skill} in time",
                "See whether it is running with `folkmoot status`, or raise the step's `timeout`.",
            )
        alive = {offer.agent for offer in offers(job, skill) if offer.alive}
        if agent not in alive and alive & rivals:
            raise FolkmootError(Code.SILENT, f"{agent} went silent during {skill}")
        pause = min(pause * 3 // 2, longest)

    errand.allowance.purse.put_back(share.purse, answer.envelope.spent.tokens)
    if answer.envelope.performative != INFORM:
        raise answer.error()
    return answer.value
