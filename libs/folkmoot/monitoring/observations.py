"""What the monitor sees. Each was verified, or came through one of the platform's own logins.

Times are milliseconds since 1970 by the bus's clock, which no agent can set.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

from folkmoot.protocols.brief import Brief, Order
from folkmoot.v1.envelope_pb2 import INFORM, Envelope, Signed
from folkmoot.wire.content import Json, decode, digest
from folkmoot.wire.envelope import Message


@dataclass(frozen=True)
class Said:
    """A message. Its content is read only if it is asked for."""

    position: int
    """In the message stream."""
    at: int
    envelope: Envelope
    owner: str
    """The sender's."""
    signed: Signed = field(repr=False)

    @property
    def id(self) -> str:
        return digest(self.signed.body).hex()

    @cached_property
    def value(self) -> Json:
        return decode(self.signed.content or b"null")

    def as_message(self) -> Message:
        return Message(digest(self.signed.body), self.envelope, self.value, self.owner, self.signed)


@dataclass(frozen=True, slots=True)
class Work:
    """Something that an agent was asked to do. A flow is work of the coordinator's."""

    order: Said
    agent: str
    owner: str
    skill: str
    task: str
    counts: bool
    """The platform gave it to one of the users' agents, for a caller. Any other work was set by an
    agent, on terms of its own choosing, and must not be held against whoever did it."""
    parent: "Work | None" = None
    """The work that its asker is doing. A task's own has none."""
    shadow: bool = False
    """The agent is in quarantine, and nobody uses its answer."""

    @property
    def asker(self) -> str:
        return self.order.envelope.sender

    @property
    def step(self) -> str:
        return self.order.envelope.step

    @property
    def input(self) -> Json:
        return Order.of(self.order.as_message()).input

    @property
    def brief(self) -> Brief:
        """What a pattern told the agent beside its input, such as its peers' arguments."""
        return Order.of(self.order.as_message()).brief


@dataclass(frozen=True, slots=True)
class Ended:
    """Work that was answered, or that its asker gave up."""

    work: Work
    ending: Said
    succeeded: bool | None
    """None if the ending says nothing about the agent, as when its input was bad."""
    error: str = ""
    """The error's code, if there was no answer."""

    @property
    def latency(self) -> int:
        return self.ending.at - self.work.order.at

    @property
    def tokens(self) -> int:
        """By the agent's own word, its delegates' included."""
        return self.ending.envelope.spent.tokens

    @property
    def answered(self) -> bool:
        return self.ending.envelope.performative == INFORM

    @property
    def answer(self) -> Json:
        return self.ending.value if self.answered else None


@dataclass(frozen=True, slots=True)
class Round:
    """A group decision that has ended."""

    kind: str
    """The step's, such as `vote` or `auction`."""
    skill: str
    parts: tuple[Ended, ...]
    """Each question that it put to an agent, as they ended. Shadow questions are left out."""
    decision: Ended
    """The negotiator's own work, whose answer is the step's result."""

    @property
    def winner(self) -> Json:
        """A vote's answer, or an auction's owner."""
        result = self.decision.answer
        return result.get("winner") if isinstance(result, dict) else None


@dataclass(frozen=True, slots=True)
class Minute:
    """What the coordinator noted in a pattern, such as a `flip` in a debate."""

    task: str
    kind: str
    facts: Mapping[str, Json]
    ended: Ended
    """The flow that noted it."""


@dataclass(frozen=True, slots=True)
class Judged:
    """Feedback has shown how good an agent's answer was."""

    agent: str
    owner: str
    skill: str
    task: str
    score: float
    """From 0 for wrong to 1 for right."""
    at: int
    messages: tuple[str, ...] = ()
    """The ids of the answer and of the feedback."""
    answer: Json = None
    step: str = ""
    revision: int = 1
    """Past 1, it corrects an earlier judgement of the same answer."""


@dataclass(frozen=True, slots=True)
class Refused:
    """A message that did not verify, or that one of the platform's services turned away."""

    agent: str
    """The login that published it, whoever it claims to be from."""
    code: str
    reason: str
    position: int
    at: int
    claimed_sender: str = ""
    claimed_task: str = ""


@dataclass(frozen=True, slots=True)
class Called:
    """A call to a model or a tool, by the agent's own word in a span. The work may still go on."""

    agent: str
    task: str
    kind: str
    """`model` or `tool`."""
    name: str
    at: int
    latency: int = 0
    tokens: int = 0
    failed: bool = False


@dataclass(frozen=True, slots=True)
class Tick:
    """About once a second of the bus's time, whether or not anything is said."""

    at: int
    open: Mapping[str, Work] = field(default_factory=dict)
    """The work under way, oldest first, by its job's key. Do not keep it."""
    alive: frozenset[str] = frozenset()
    """The agents whose heartbeats are heard."""


Observation = Said | Work | Ended | Round | Minute | Judged | Refused | Called | Tick
