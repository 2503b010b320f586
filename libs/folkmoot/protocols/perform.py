"""The worker's script: bid if called to, have the skill run, and speak for it meanwhile."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import count

from folkmoot.protocols.brief import admit_brief
from folkmoot.protocols.budget import Allowance, Purse
from folkmoot.protocols.delegate import Errand, request
from folkmoot.protocols.fipa import FIPA_REQUEST
from folkmoot.protocols.guard import judge, read_outside
from folkmoot.protocols.job import Job
from folkmoot.protocols.machine import Returned, call_name
from folkmoot.protocols.moves import as_signed
from folkmoot.protocols.party import take_part
from folkmoot.protocols.people import DOUBT, ask_people
from folkmoot.protocols.sitting import Summons
from folkmoot.v1.envelope_pb2 import ACCEPT_PROPOSAL, CFP, PROPOSE, REQUEST
from folkmoot.wire.content import Json
from folkmoot.wire.envelope import NEVER, Message, error_as_json, error_from
from folkmoot.wire.errors import Code, FolkmootError
from folkmoot.wire.subjects import COORDINATOR, NEGOTIATOR, OPERATOR

BID = "bid"
"""The fact that holds this agent's bid for a skill, or None if it has no such skill."""
ALLOWED = "callers"
"""The fact that lists who may use a skill, or None if anyone may."""
BROADCAST = "on:"
"""Before an event's type, this names the coordinator's skill of telling every subscriber."""
HANDLER = "to:"
"""Before `agent.skill`, this names its skill of giving one subscriber an event from outside."""


async def perform(job: Job) -> Json:
    callers = job.fact(ALLOWED, job.served.skill)
    if summons := Summons.of(job.opening):
        return await take_part(job, summons, callers, partial(_work, job, job.opening))
    job.admit_caller(callers)
    order = await _bid(job) if job.opening.envelope.performative == CFP else job.opening
    if order is None:
        return None
    admit_brief(job, order)
    output = await _work(job, order)
    return as_signed(order.value, output) if order.envelope.sender == NEGOTIATOR else output


async def _work(job: Job, order: Message) -> Json:
    job.order, numbers = order, count()
    doubts: dict[tuple[str, bytes], Callable[[], None]] = {}
    while (returned := await job.returned()).call.kind != "skill":
        step = returned.call.name, returned.call.request_digest
        if step in doubts:  # It has moved on, perhaps settled through another task.
            doubts.pop(step)()
        match returned.call.kind:
            case "ask":
                job.spawn(_ask(job, order, returned, _place(job, next(numbers))))
            case "emit":
                _emit(job, order, returned, _place(job, next(numbers)))
            case "outside":
                read_outside(job, returned.call.name)
            case "guard":
                job.spawn(judge(job, returned))
            case "doubt":
                doubts[step] = job.spawn(_doubt(job, returned))
    job.order = None
    if "error" in returned.result:
        raise error_from(returned.result["error"])
    return returned.result["output"]


async def _bid(job: Job) -> Message | None:
    """The award, if this agent wins."""
    bid = job.fact(BID, job.served.skill)
    if bid is None:
        raise FolkmootError(Code.UNKNOWN_NAME, f"{job.served.skill!r} is not offered here")
    job.say(job.served, PROPOSE, "folkmoot.bid", bid)
    award = await job.hear(NEVER)
    return award if award and award.envelope.performative == ACCEPT_PROPOSAL else None


async def _ask(job: Job, order: Message, asked: Returned, step: str) -> None:
    """The coordinator holds the bidding, and the deadline."""
    allowance = _allowance(job, order, asked)
    errand = Errand(asked.call.name, asked.result["input"], step, 1, NEVER, allowance)
    try:
        outcome = {"output": await request(job, errand, COORDINATOR, patient=True)}
    except FolkmootError as error:
        outcome = {"error": error_as_json(error)}
    job.rely_on_branch()
    job.outcomes[call_name(asked.call)] = {**outcome, "left": allowance.purse.left}


def _emit(job: Job, order: Message, emitted: Returned, step: str) -> None:
    skill = BROADCAST + emitted.call.name
    conversation = job.begin(FIPA_REQUEST, COORDINATOR, skill, step, 1)
    allowance = replace(_allowance(job, order, emitted), due=NEVER, leases={})
    job.say(conversation, REQUEST, "folkmoot.event", emitted.result["input"], allowance)
    job.leave(conversation)


def emitted(request: Message) -> dict[str, Json]:
    """The event that an agent asks to have told. Its type and source are the signed ones."""
    said, envelope = request.value, request.envelope
    return {
        "type": envelope.skill.removeprefix(BROADCAST),
        "source": source_of(envelope.sender),
        "subject": envelope.task,
        "data": said.get("data") if isinstance(said, dict) else None,
    }


def source_of(agent: str) -> str:
    return f"/agents/{agent}"


async def _doubt(job: Job, doubt: Returned) -> None:
    since = job.now
    answer = await ask_people(job, [OPERATOR], DOUBT, doubt.result, job.served.step, NEVER)
    job.spent.waited += job.now - since
    job.rely_on_branch()
    job.outcomes[call_name(doubt.call)] = answer and answer.value


def _place(job: Job, number: int) -> str:
    """Each of a skill's requests has its own path, so that an approval below can be named."""
    return f"{job.served.step or job.served.skill}[{number}]"


def _allowance(job: Job, order: Message, call: Returned) -> Allowance:
    """The share that the skill set aside. Going by way of the coordinator costs no depth."""
    granted = Allowance.granted_by(order)
    purse = Purse(dict(call.result["budget"]), waited=job.spent.waited)
    return Allowance(granted.due, granted.depth + 1, purse, granted.leases)


skill_machine = partial(Job, "skill/1", perform)
