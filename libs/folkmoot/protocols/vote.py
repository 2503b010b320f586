"""The vote: query every agent that offers a skill, and count their answers by owner."""

from pydantic import BaseModel, PositiveInt

from folkmoot.mechanisms.voting import tally
from folkmoot.protocols.budget import Allowance
from folkmoot.protocols.fipa import FIPA_QUERY
from folkmoot.protocols.job import MAX_STEP_BYTES, Job
from folkmoot.protocols.offers import Offer, offers
from folkmoot.protocols.watch import Watch
from folkmoot.v1.envelope_pb2 import INFORM, QUERY_REF
from folkmoot.wire.content import Json, decode, encode, token
from folkmoot.wire.errors import Code, FolkmootError

COUNTING_MS = 500
"""Kept back from the caller's deadline, so that the result reaches it in time."""
MOST_SEATS = 128
"""How many of one owner's agents are asked, at the most, where other owners vote too."""

_ENVELOPE_BYTES = 8 * 1024


class Motion(BaseModel, frozen=True):
    """What a flow asks the negotiator to put to the vote."""

    skill: str
    input: Json
    timeout: PositiveInt | None
    ties: tuple[str, ...] = ()


async def vote(job: Job) -> Json:
    motion = Motion.model_validate(job.input)
    electors = offers(job, motion.skill)
    able = [elector for elector in electors if not elector.keeps_own_time]
    # Among several owners, one that declares effects abstains, or any agent would have a veto.
    if not able or (able != electors and not able[0].owner_record):
        message = f"{motion.skill} is a flow or has effects, and cannot be put to the vote"
        raise FolkmootError(Code.INVALID_INPUT, message, "Use `ask`.")
    answers: dict[str, list[bytes]] = {elector.owner: [] for elector in electors}
    allowance = Allowance.granted_by(job.opening)
    watch = Watch(job, motion.skill, motion.timeout, allowance.deadline - COUNTING_MS)
    allowance = allowance.until(watch.deadline)

    # The budget and the step's bytes are shared among owners first, so more keys get no more.
    shares = {owner: allowance.share(len(answers) - n) for n, owner in enumerate(answers)}
    room = MAX_STEP_BYTES // len(answers) // (len(encode(motion.input)) + _ENVELOPE_BYTES)
    awaited: dict[str, str] = {}
    for owner, share in shares.items():
        seats = max(1, min(MOST_SEATS, room, share.purse.left.get("hops", room)))
        agents = _seated([elector for elector in able if elector.owner == owner], seats, job.key)
        awaited |= dict.fromkeys(agents, owner)
        for n, agent in enumerate(agents):
            query = job.begin(FIPA_QUERY, agent, motion.skill, job.served.step, job.served.attempt)
            part = share.share(len(agents) - n)
            job.say(query, QUERY_REF, f"{motion.skill}.input", motion.input, part)

    failures: dict[str, FolkmootError] = {}
    while awaited and (answer := await watch.hear(awaited)):
        owner = awaited.pop(answer.envelope.sender)
        if answer.owner != owner:  # The certificate says whose ballot it is, not the roster.
            continue
        if answer.envelope.performative == INFORM:
            answers[owner].append(encode(answer.value))
        else:
            failures[answer.envelope.sender] = answer.error()
    job.hang_up(Code.TIMEOUT)

    counts = tally(answers, motion.ties)
    if not counts:
        raise _no_ballots(motion.skill, failures, silent=list(awaited))
    return {
        "winner": decode(counts[0].answer),
        "support": len(counts[0].owners) / len(answers),
        "tally": [
            {"answer": decode(count.answer), "votes": len(count.owners), "owners": count.owners}
            for count in counts
        ],
    }


def _seated(agents: list[Offer], seats: int, seed: str) -> list[str]:
    """Who is asked for one owner. If they are too many, the live ones, and of those by lot."""
    if len(agents) > seats and agents[0].owner_record:
        agents = sorted(agents, key=lambda each: (not each.alive, token(seed, each.agent)))[:seats]
    return [each.agent for each in agents]


def _no_ballots(skill: str, failures: dict[str, FolkmootError], silent: list[str]) -> FolkmootError:
    if not failures:
        return FolkmootError(
            Code.NO_BALLOTS,
            f"nobody voted on {skill}: {', '.join(silent)} did not answer in time",
            "See whether they are running with `folkmoot status`, or raise the step's `timeout`.",
        )
    first = failures[min(failures)]
    alike = not silent and all(error.code == first.code for error in failures.values())
    return FolkmootError(
        first.code if alike else Code.NO_BALLOTS,
        f"nobody voted on {skill}: {first.message}",
        first.remedy,
    )
