"""Getting a skill done by someone else: bidding, the award, and re-award when the winner fails."""

from collections.abc import Iterable
from dataclasses import dataclass

from folkmoot.mechanisms.bidding import PANEL, USUAL, Bid, Criteria, best, panel
from folkmoot.mechanisms.standing import WHOLE
from folkmoot.protocols.brief import NO_BRIEF, Brief, Order
from folkmoot.protocols.budget import Allowance
from folkmoot.protocols.conversation import Conversation
from folkmoot.protocols.fipa import FIPA_CONTRACT_NET, FIPA_REQUEST, PROPOSED
from folkmoot.protocols.job import Job
from folkmoot.protocols.offers import EFFECT, STANDING, Offer, offers, set_aside
from folkmoot.protocols.people import APPROVAL, GROUP, ask_people
from folkmoot.protocols.shadow import shadow
from folkmoot.protocols.watch import Watch
from folkmoot.v1.envelope_pb2 import ACCEPT_PROPOSAL, CFP, INFORM, PROPOSE, REQUEST
from folkmoot.wire.content import Json, digest, encode, token
from folkmoot.wire.envelope import NEVER, Message
from folkmoot.wire.errors import Code, FolkmootError

BIDDING_MS = 2000
"""How long a call for proposals waits for the rest, once it has one bid."""


@dataclass(frozen=True, slots=True)
class Errand:
    skill: str
    input: Json
    step: str
    attempt: int
    timeout: int | None
    """For each agent that is tried, in milliseconds."""
    allowance: Allowance
    brief: Brief = NO_BRIEF
    criteria: Criteria = USUAL


async def award(job: Job, errand: Errand, only: str = "") -> Message:
    """Try those who offer the skill, best first and once each, until one answers."""
    only = only or _sole_agent(offers(job, errand.skill), errand.input)
    tried: list[Offer] = []
    failure: FolkmootError | None = None
    if not only:
        shadow(job, errand.skill, Order(errand.input, errand.brief), errand.step, errand.allowance)
    while True:
        rivals = _untried(offers(job, errand.skill, only), tried)
        if failure and (not rivals or job.now >= errand.allowance.deadline):
            raise failure
        if len(rivals) == 1:
            conversation = _begin(job, errand, *rivals, bidding=False)
        else:
            conversation = await _choose(job, errand, list(rivals.values()))
        winner = rivals[conversation.peer]
        tried.append(winner)
        if winner.approval and (refusal := await _unapproved(job, errand, winner)):
            failure = refusal
            continue
        if winner.keeps_own_time:
            return await _entrust(job, errand, conversation, set(), patient=True)
        try:
            return await _entrust(job, errand, conversation, set(_untried(rivals.values(), tried)))
        except FolkmootError as error:
            if error.is_answer:
                raise
            failure = error


async def request(job: Job, errand: Errand, agent: str, *, patient: bool = False) -> Json:
    """Ask one of the platform's own agents, which has no rivals."""
    conversation = _begin(job, errand, agent, bidding=False)
    return (await _entrust(job, errand, conversation, set(), patient=patient)).value


async def _unapproved(job: Job, errand: Errand, winner: Offer) -> FolkmootError | None:
    """Ask the group that a policy has set over an agent, before the agent is shown the input."""

    async def ask() -> Json:
        about = {"agent": winner.agent, "skill": errand.skill, "input": errand.input}
        question = {"group": winner.approval, "about": about, "until": None}
        people = job.fact(GROUP, winner.approval)
        return await ask_people(job, people, APPROVAL, question, errand.step, NEVER)

    since = job.now
    (answer,) = await job.gather([ask()])  # In a branch, which leaves the agent's bid standing.
    errand.allowance.purse.waited += job.now - since
    if answer and answer.value["yes"]:
        return None
    job.hang_up()
    person = answer.envelope.sender if answer else winner.approval
    return FolkmootError(Code.REJECTED, f"{person} would not let {winner.agent} do {errand.skill}")


def _untried(offered: Iterable[Offer], tried: list[Offer]) -> dict[str, Offer]:
    agents, owners = {each.agent for each in tried}, {each.owner for each in tried}
    return {
        offer.agent: offer
        for offer in offered
        if offer.agent not in agents and not (offer.owner_record and offer.owner in owners)
    }


def _sole_agent(offered: list[Offer], input: Json) -> str:
    """Agents cannot see each other's effects, so one input always goes to the same one, whichever
    task or retry brings it. There is no bidding, as a failure would move the award."""
    if all(offer.kind != EFFECT for offer in offered):
        return ""
    seed = digest(encode(input)).hex()
    return max(offered, key=lambda o: (token(seed, o.owner), token(seed, o.agent))).agent


def _begin(job: Job, errand: Errand, agent: str, *, bidding: bool) -> Conversation:
    protocol = FIPA_CONTRACT_NET if bidding else FIPA_REQUEST
    return job.begin(protocol, agent, errand.skill, errand.step, errand.attempt)


async def _choose(job: Job, errand: Errand, rivals: list[Offer]) -> Conversation:
    """Call for proposals, and turn down all but the best. The call shows nobody the input."""
    seed = f"{job.task}/{errand.step}"
    called = _called([o for o in rivals if o.alive] or rivals, seed)
    conversations = {agent: _begin(job, errand, agent, bidding=True) for agent in called}
    terms = None if errand.criteria == USUAL else {"weights": list(errand.criteria)}
    for conversation in conversations.values():
        job.say(conversation, CFP, "", terms)

    bids: dict[str, Bid] = {}
    refusals: dict[str, FolkmootError] = {}
    awaited = set(called)
    watch = Watch(job, errand.skill, errand.timeout, errand.allowance.deadline)
    while awaited and (answer := await watch.hear(awaited)):
        bidder = answer.envelope.sender
        awaited.discard(bidder)
        if answer.envelope.performative == PROPOSE:
            step = conversations[bidder].step
            bids[bidder] = read_bid(answer, called[bidder], errand.criteria, step)
            watch.deadline = min(watch.deadline, job.now + BIDDING_MS)
        else:
            refusals[bidder] = answer.error()

    standing = [bid for bid in bids.values() if conversations[bid.agent].stage is PROPOSED]
    if not standing:
        job.hang_up()
        if refusals and not awaited:
            raise refusals[min(refusals)]
        raise FolkmootError(
            Code.TIMEOUT,
            f"none of {', '.join(called)} bid for {errand.skill}",
            "See whether they are running with `folkmoot status`.",
        )
    winner = conversations[best(standing, seed).agent]
    _minute_standing(job, errand.step, standing, called)
    job.hang_up(but=winner)
    return winner


def _minute_standing(job: Job, step: str, bids: list[Bid], called: dict[str, Offer]) -> None:
    told = [
        f"{bid.agent} scores {bid.score} on a draw of {bid.prospect.ceiling} ({form})"
        for bid in sorted(bids, key=lambda bid: (-bid.score, bid.agent))[:PANEL]
        if (form := called[bid.agent].form)
    ]
    if told:
        job.minute({"kind": STANDING, "step": step, "says": f"by standing, {'; '.join(told)}"})


def _called(rivals: list[Offer], seed: str) -> dict[str, Offer]:
    """A few of each owner's, so that no crowd can fill the step or keep a rival's bid waiting."""
    records: dict[str, dict[str, int]] = {}
    for offer in rivals:
        records.setdefault(offer.owner, {})[offer.agent] = offer.merit
    seated = {agent for agents in records.values() for agent in panel(agents, seed)}
    return {o.agent: o for o in rivals if o.agent in seated or not o.owner_record}


def criteria_in(call: Message) -> Criteria:
    """What a call for proposals said that bids would be scored by."""
    match call.value:
        case {"weights": [int(a), int(b), int(c)]} if a + b + c > 0:
            return Criteria(a, b, c)
    return USUAL


def read_bid(proposal: Message, offer: Offer, criteria: Criteria, step: str) -> Bid:
    """The draws are seeded by the task and the step, so a replay makes the same ones."""

    def claim(name: str) -> int:
        value = proposal.value.get(name) if isinstance(proposal.value, dict) else None
        return min(max(value, 0), WHOLE) if isinstance(value, int) else 0

    claims = claim("capability"), claim("availability")
    prospects = offer.prospects(token(proposal.envelope.task, step))
    return Bid(offer.agent, proposal.owner, *claims, *prospects, criteria)


async def _entrust(
    job: Job, errand: Errand, conversation: Conversation, rivals: set[str], *, patient: bool = False
) -> Message:
    """Hand over the input, and wait. Whoever never answers keeps the budget that it was handed."""
    watch = Watch(job, errand.skill, errand.timeout, errand.allowance.deadline)
    share = errand.allowance.share(2 if rivals else 1).until(watch.deadline)
    act = ACCEPT_PROPOSAL if conversation.protocol is FIPA_CONTRACT_NET else REQUEST
    conversation.steerable = patient
    try:
        job.say(conversation, act, *Order(errand.input, errand.brief).content(errand.skill), share)
        answer = await (job.hear(NEVER) if patient else watch.hear([conversation.peer], rivals))
        if answer is None:
            raise _let_down(job, conversation, late=job.now >= watch.deadline)
    except FolkmootError as error:
        job.hang_up(error.code)
        raise
    share.purse.spend(conversation.charge(answer))
    if patient:
        share.purse.waited += answer.envelope.spent.waited
    errand.allowance.purse.put_back(share.purse)
    if answer.envelope.performative != INFORM:
        raise answer.error()
    return answer


def _let_down(job: Job, conversation: Conversation, *, late: bool) -> FolkmootError:
    agent, skill = conversation.peer, conversation.skill
    remedy = "See whether it is running with `folkmoot status`"
    if late:
        message = f"{agent} did not finish {skill} in time"
        return FolkmootError(Code.TIMEOUT, message, f"{remedy}, or raise the step's `timeout`.")
    if any(each.agent == agent and each.alive for each in set_aside(job, skill)):
        message = f"{agent} was quarantined during {skill}"
        return FolkmootError(Code.FORBIDDEN, message, "`folkmoot alerts` says why.")
    return FolkmootError(Code.SILENT, f"{agent} went silent during {skill}", f"{remedy}.")
