"""A sitting: the negotiator summons one agent of each owner, and they then talk to each other.

The summons lists every party's job. A job takes words only from those who are listed, so a sitting
needs no right on the bus that an agent does not have anyway.
"""

from collections.abc import Awaitable, Callable, Collection, Mapping
from dataclasses import dataclass
from typing import Literal, Self, TypeAlias, TypeVar

from pydantic import BaseModel, Field, ValidationError

from folkmoot.protocols.assembly import Assembly, Motion
from folkmoot.protocols.conversation import CONTROL
from folkmoot.protocols.fipa import FIPA_QUERY
from folkmoot.protocols.job import Job
from folkmoot.protocols.privacy import Privacy
from folkmoot.v1.envelope_pb2 import INFORM, QUERY_REF
from folkmoot.wire.content import Json, digest, encode, token
from folkmoot.wire.envelope import Message
from folkmoot.wire.errors import Code, FolkmootError
from folkmoot.wire.subjects import NEGOTIATOR, PLATFORM_OWNER

T = TypeVar("T")

SUMMONS = "folkmoot.summons"
MOST_PARTIES = 32
DEFAULT_MS = 300_000
"""The timeout of a sitting whose step sets none."""

READY, BEGIN, ANSWER = "ready", "begin", "answer"
"""The topics of a roll call, and the one under which the negotiator hears a party's last word."""

_GRACE_MS = 2000
_TOPIC = "folkmoot."


class Terms(BaseModel, frozen=True):
    """What the parties are to do."""

    protocol: Literal["noise", "secure", "gossip", "paxos", "certify", "solve"]
    threshold: int = Field(default=2, ge=2)
    byzantine: int = Field(default=0, ge=0)
    privacy: Privacy | None = None

    @property
    def sealed(self) -> bool:
        """Whether the skill's own answer stays with its agent."""
        return self.privacy is not None or self.protocol in ("secure", "solve")


class Seat(BaseModel, frozen=True):
    owner: str
    agent: str
    job: str


class Summons(BaseModel, frozen=True):
    version: Literal[1] = 1
    input: Json
    terms: Terms
    seats: tuple[Seat, ...] = Field(max_length=MOST_PARTIES)
    by: str
    """Who asked the negotiator for it."""

    @classmethod
    def of(cls, order: Message) -> Self | None:
        """None if the order is an ordinary one."""
        if order.envelope.ontology != SUMMONS:
            return None
        if order.envelope.sender != NEGOTIATOR:
            raise FolkmootError(Code.FORBIDDEN, "only the negotiator may convene a sitting")
        try:
            return cls.model_validate(order.value)
        except ValidationError:
            message = f"{order.envelope.recipient} cannot read its summons"
            remedy = "Run it on the same release as the negotiator."
            raise FolkmootError(Code.INVALID_INPUT, message, remedy) from None

    @property
    def owners(self) -> set[str]:
        return {seat.owner for seat in self.seats}

    @property
    def id(self) -> str:
        """It covers each party's job, so a party takes part in it once."""
        return token(*(name for s in self.seats for name in (s.owner, s.agent, s.job)))


class Confidence(str):
    """The name of a fact that needs the agent's secret keys, or secret dice. The journal has the
    arguments already, so the name is only their digest."""

    arguments: Mapping[str, Json]

    def __new__(cls, **arguments: Json) -> Self:
        name = super().__new__(cls, digest(encode(arguments))[:16].hex())
        name.arguments = arguments
        return name


@dataclass(frozen=True, slots=True)
class Word:
    agent: str
    topic: str
    value: Json


class Sitting:
    """One member's view, the negotiator's or a party's."""

    def __init__(
        self, job: Job, skill: str, summons: Summons, deadline: int, chair: str = ""
    ) -> None:
        """A party gives the negotiator's job as `chair`."""
        self.job, self.skill, self.summons, self.deadline = job, skill, summons, deadline
        self.seats = {seat.agent: seat for seat in summons.seats}
        self.gone: dict[str, FolkmootError] = {}
        """The members that failed, were late or broke a rule, and how."""
        self.words: dict[tuple[str, str], Json] = {}
        """By agent and topic, the first that it said. A repeat changes nothing."""
        self._members = dict(self.seats)
        if chair:
            self._members[NEGOTIATOR] = Seat(owner=PLATFORM_OWNER, agent=NEGOTIATOR, job=chair)
        job.keep_company(self._members)

    @classmethod
    def convene(cls, job: Job, motion: Motion, terms: Callable[[int], Terms]) -> Self:
        """Summon the owners. `terms` is given their number."""
        timed = motion.model_copy(update={"timeout": motion.timeout or DEFAULT_MS})
        assembly, served = Assembly(job, timed), job.served
        speakers = speakers_of(assembly)
        if len(speakers) > MOST_PARTIES:
            message = f"{len(speakers)} owners offer {motion.skill}; the limit is {MOST_PARTIES}"
            raise FolkmootError(Code.TOO_LARGE, message)
        queries = {
            owner: job.begin(FIPA_QUERY, speakers[owner], motion.skill, served.step, served.attempt)
            for owner in sorted(speakers, key=lambda owner: token(job.key, owner))
        }
        seats = tuple(
            Seat(owner=owner, agent=query.peer, job=token(NEGOTIATOR, job.task, query.id))
            for owner, query in queries.items()
        )
        summons = Summons(input=motion.input, terms=terms(len(seats)), seats=seats, by=served.peer)
        for owner, query in queries.items():
            job.say(query, QUERY_REF, SUMMONS, summons.model_dump(), assembly.share_of(owner))
        return cls(job, motion.skill, summons, assembly.deadline)

    def after(self, parts: int, of: int) -> int:
        """When that much of the time that is left will have passed."""
        return self.job.now + max(self.deadline - self.job.now, 0) * parts // of

    def tell(self, agent: str, topic: str, value: Json) -> None:
        if agent == self.job.agent:
            self.words.setdefault((agent, topic), value)
        else:
            self.job.tell(agent, self._members[agent].job, _TOPIC + topic, value)

    async def hear(self, until: int) -> Word | None:
        """The next word or ending, or None once `until` has come."""
        while message := await self.job.hear(until):
            said = message.envelope
            topic = said.ontology.removeprefix(_TOPIC) if said.protocol == CONTROL else ANSWER
            if topic == ANSWER and said.protocol == CONTROL:
                continue  # Or a party could both answer and fail, and be counted twice.
            if said.performative != INFORM:
                self.gone.setdefault(said.sender, message.error())
            elif message.owner == self._members[said.sender].owner:
                self.words.setdefault((said.sender, topic), message.value)
            else:  # The certificate says whose word it is, not the summons.
                continue
            return Word(said.sender, topic, message.value)
        return None

    async def collect(
        self,
        topic: str,
        agents: Collection[str],
        read: Callable[[str, Json], T],
        until: int,
        enough: Callable[[Mapping[str, T]], object] = lambda heard: False,
    ) -> dict[str, T]:
        """What each agent says on a topic, as far as `read` accepts it. The others are then `gone`.

        Once there is `enough`, the rest get only a moment more.
        """
        heard: dict[str, T] = {}
        while True:
            for agent in agents:
                if (agent, topic) in self.words and agent not in heard and agent not in self.gone:
                    try:
                        heard[agent] = read(agent, self.words[agent, topic])
                    except (ValueError, FolkmootError) as error:
                        self.gone[agent] = _unfit(agent, topic, error)
            awaited = [each for each in agents if each not in heard and each not in self.gone]
            if enough(heard):
                until = min(until, self.job.now + _GRACE_MS)
            if not (awaited and await self.hear(until)):
                break
        for agent in awaited:
            self.gone[agent] = FolkmootError(Code.TIMEOUT, f"{agent} did not answer in time")
        return {agent: heard[agent] for agent in agents if agent in heard}

    async def expect(self, agent: str, topic: str, read: Callable[[Json], T], until: int = 0) -> T:
        """A word without which this member cannot go on."""
        heard = await self.collect(topic, [agent], lambda _, it: read(it), until or self.deadline)
        if agent not in heard:
            raise self.gone[agent]
        return heard[agent]

    def dismiss(self) -> None:
        """Let go of the parties that are gone, so that they do not wait for the rest."""
        self.job.hang_up(Code.CANCELLED, only=self.gone)

    def owners(self, agents: Collection[str]) -> list[str]:
        return sorted(self.seats[agent].owner for agent in agents)

    def absent(self) -> dict[str, FolkmootError]:
        """By owner."""
        return {self.seats[agent].owner: error for agent, error in self.gone.items()}


Skill: TypeAlias = Callable[[], Awaitable[Json]]
"""Has the party's own skill run, and gives its answer."""


def speakers_of(assembly: Assembly) -> dict[str, str]:
    """By owner, the first by name of its live agents. A lot would let a retry count other data."""
    return {
        owner: min(agents, key=lambda each: (not each.alive, each.agent)).agent
        for owner, agents in sorted(assembly.owners.items())
        if agents
    }


def too_few(what: str, needed: int, got: int, absent: Mapping[str, FolkmootError]) -> FolkmootError:
    """Where all failed alike, it has their code."""
    codes = {error.code for error in absent.values()}
    why = "".join(f"; {owner}: {absent[owner].message}" for owner in sorted(absent)[:8])
    remedy = next((absent[owner].remedy for owner in sorted(absent) if absent[owner].remedy), "")
    return FolkmootError(
        codes.pop() if len(codes) == 1 and not got else Code.NO_QUORUM,
        f"{what} needs {needed} owner{'s' * (needed != 1)}, and has {got}{why}",
        remedy,
    )


def codes_of(absent: Mapping[str, FolkmootError]) -> dict[str, str]:
    """For a result, which must not depend on how a release words its errors."""
    return {owner: str(error.code) for owner, error in absent.items()}


def _unfit(agent: str, topic: str, error: Exception) -> FolkmootError:
    why = error.errors()[0]["msg"] if isinstance(error, ValidationError) else error
    return FolkmootError(Code.INVALID_OUTPUT, f"{agent}'s {topic} was refused: {why}")
