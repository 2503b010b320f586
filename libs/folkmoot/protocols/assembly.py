"""Putting a question to the owners that offer a skill. Every group decision is built on this."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

from pydantic import BaseModel, PositiveInt

from folkmoot.protocols.brief import NO_BRIEF, Brief, Order, admit_brief
from folkmoot.protocols.budget import Allowance
from folkmoot.protocols.conversation import QUARANTINED, Conversation
from folkmoot.protocols.fipa import FIPA_QUERY
from folkmoot.protocols.job import Job
from folkmoot.protocols.offers import Offer, offers
from folkmoot.protocols.shadow import shadow
from folkmoot.protocols.voice import MAX_STEP_BYTES
from folkmoot.protocols.watch import Watch
from folkmoot.v1.envelope_pb2 import INFORM, QUERY_REF
from folkmoot.wire.content import Json, encode, token
from folkmoot.wire.envelope import NEVER, Message
from folkmoot.wire.errors import Code, FolkmootError
from folkmoot.wire.subjects import MONITOR

COUNTING_MS = 500
"""Kept back from the caller's deadline, so that the result reaches it in time."""
MOST_SEATS = 128
"""How many of one owner's agents are asked, at the most, where other owners are asked too."""

_ENVELOPE_BYTES = 8 * 1024
_MOST_SAID = 200


class Motion(BaseModel, frozen=True):
    """What a flow asks the negotiator to decide. Each kind of decision adds its own fields."""

    skill: str
    input: Json
    timeout: PositiveInt | None


def motion_and_brief(job: Job) -> tuple[Json, Brief]:
    """For a decision that may play a part in a pattern, and passes its brief on."""
    admit_brief(job, job.opening)
    order = Order.of(job.opening)
    return order.input if order.brief else job.input, order.brief


@dataclass(frozen=True, slots=True)
class Replies:
    """What came of one question. Each part is by agent, and none is in order of arrival."""

    skill: str
    answers: Mapping[str, Message]
    failures: Mapping[str, FolkmootError]
    silent: list[str]

    def by_owner(self) -> dict[str, list[Json]]:
        """What each owner's agents answered. An owner with no answer is left out."""
        values: dict[str, list[Json]] = {}
        for answer in self.answers.values():
            values.setdefault(answer.owner, []).append(answer.value)
        return values

    def nobody(self, did: str) -> FolkmootError:
        """The error for a question that got no answer. `did` is like "voted on"."""
        if not self.failures:
            return FolkmootError(
                Code.NO_BALLOTS,
                f"nobody {did} {self.skill}: {', '.join(self.silent)} did not answer in time",
                "See whether they are running with `folkmoot status`, "
                "or raise the step's `timeout`.",
            )
        first = self.failures[min(self.failures)]
        alike = not self.silent and all(each.code == first.code for each in self.failures.values())
        return FolkmootError(
            first.code if alike else Code.NO_BALLOTS,
            f"nobody {did} {self.skill}: {first.message}",
            first.remedy,
        )


class Assembly:
    """The owners that offer a skill. They are fixed when it is convened, alive or not."""

    def __init__(self, job: Job, motion: Motion, brief: Brief = NO_BRIEF) -> None:
        self._job, self._motion, self._brief = job, motion, brief
        self.enrolled = offered = offers(job, motion.skill)
        self.offers = {each.agent: each for each in offered if not each.keeps_own_time}
        """The agents that may be asked."""
        # Among several owners, one that declares effects abstains, or any agent would have a veto.
        if not self.offers or (len(self.offers) < len(offered) and not offered[0].owner_record):
            message = f"{motion.skill} is a flow or has effects, and cannot be put to a group"
            raise FolkmootError(Code.INVALID_INPUT, message, "Use `ask`.")
        self.owners: dict[str, list[Offer]] = {each.owner: [] for each in offered}
        """The electorate, with each owner's agents that may be asked."""
        for offer in self.offers.values():
            self.owners[offer.owner].append(offer)

        granted = Allowance.granted_by(job.opening)
        self.deadline = Watch(job, "", motion.timeout, granted.deadline - COUNTING_MS).deadline
        # The budget is shared among owners first, so more keys get no more.
        allowance, count = granted.until(self.deadline), len(self.owners)
        self._shares = {owner: allowance.share(count - n) for n, owner in enumerate(self.owners)}

    def seats(self, size: int, most: int = MOST_SEATS) -> list[str]:
        """The agents to put a question of `size` bytes to. Owners share the step's bytes."""
        room = MAX_STEP_BYTES // len(self.owners) // (size + _ENVELOPE_BYTES)
        seated: list[Offer] = []
        for owner, agents in self.owners.items():
            seats = max(1, min(most, room, self._shares[owner].purse.left.get("hops", room)))
            crowded = len(agents) > seats and agents[0].owner_record
            seated += self._drawn(agents)[:seats] if crowded else agents
        return [each.agent for each in seated]

    def speakers(self) -> dict[str, str]:
        """By owner, one agent to speak for it."""
        return {owner: self._drawn(each)[0].agent for owner, each in self.owners.items() if each}

    def share_of(self, owner: str) -> Allowance:
        """What an owner has left, for a script that speaks to it in its own way."""
        return self._shares[owner]

    def declare(self, says: str) -> None:
        """Put the outcome in a line for `explain`, which shows only the start of a long answer."""
        served = self._job.served
        self._job.minute({"kind": served.skill, "step": served.step, "says": says[:_MOST_SAID]})

    def shadow(self, question: Json) -> None:
        """Put a question to those in quarantine, who have no seats."""
        job, order = self._job, Order(question, self._brief)
        granted = Allowance.granted_by(job.opening).until(self.deadline)
        shadow(job, self._motion.skill, order, job.served.step, granted)

    async def poll(self, question: Json) -> Replies:
        """Put one question to every agent that has a seat."""
        _, content = Order(question, self._brief).content(self._motion.skill)
        return await self.ask(dict.fromkeys(self.seats(len(encode(content))), question))

    async def ask(
        self, questions: Mapping[str, Json], *, until: int = NEVER, rounds: int = 1
    ) -> Replies:
        """Put each agent its own question, and hear them all, or until the time is up.

        They are handed one of `rounds` parts of what their owner has left, and return the rest.
        """
        job, skill = self._job, self._motion.skill
        watch = Watch(job, skill, self._motion.timeout, min(until, self.deadline))
        awaited = self._put(questions, watch.deadline, rounds)
        heard: dict[str, Message] = {}
        late: set[str] = set()
        while awaited and (answer := await watch.hear(awaited)):
            agent = answer.envelope.sender
            if (agent, answer.envelope.ontology) == (MONITOR, QUARANTINED):
                if awaited.pop(answer.value, None):
                    job.hang_up(Code.FORBIDDEN, only=[answer.value])
                    late.add(answer.value)
                continue
            query, part = awaited.pop(agent)
            part.purse.spend(query.charge(answer))
            self._shares[self.offers[agent].owner].purse.put_back(part.purse)
            # The certificate says whose answer it is, not the roster.
            if answer.owner == self.offers[agent].owner:
                heard[agent] = answer
            # Whether the agent's clock or this one runs out first is a race, and must not matter.
            if _timed_out(answer) and job.now >= watch.deadline - COUNTING_MS:
                late.add(agent)
        job.hang_up(Code.TIMEOUT)

        said = {agent: heard[agent] for agent in questions if agent in heard and agent not in late}
        answers = {a: m for a, m in said.items() if m.envelope.performative == INFORM}
        failures = {a: m.error() for a, m in said.items() if a not in answers}
        silent = [agent for agent in questions if agent in awaited or agent in late]
        return Replies(skill, answers, failures, silent)

    def _put(
        self, questions: Mapping[str, Json], deadline: int, rounds: int
    ) -> dict[str, tuple[Conversation, Allowance]]:
        job, skill = self._job, self._motion.skill
        left = Counter(self.offers[agent].owner for agent in questions)
        shares = {owner: self._shares[owner].share(rounds).until(deadline) for owner in left}
        put = {}
        for agent, question in questions.items():
            owner = self.offers[agent].owner
            query = job.begin(FIPA_QUERY, agent, skill, job.served.step, job.served.attempt)
            part = shares[owner].share(left[owner])
            left[owner] -= 1
            job.say(query, QUERY_REF, *Order(question, self._brief).content(skill), part)
            put[agent] = query, part
        return put

    def _drawn(self, agents: list[Offer]) -> list[Offer]:
        """The live ones first, and then by lot."""
        return sorted(agents, key=lambda each: (not each.alive, token(self._job.key, each.agent)))


def _timed_out(answer: Message) -> bool:
    return answer.envelope.performative != INFORM and answer.error().code == Code.TIMEOUT
