"""What a coordinator tells a skill beside its input: earlier answers, critiques, peers' arguments.

A brief holds values and no wording, so the wording can improve without changing any journal.
"""

from dataclasses import dataclass
from typing import Literal, Self

from pydantic import BaseModel, Field, StrictInt, ValidationError

from folkmoot.protocols.job import Job
from folkmoot.wire.content import Json
from folkmoot.wire.envelope import Message
from folkmoot.wire.errors import Code, FolkmootError
from folkmoot.wire.subjects import COORDINATOR

BRIEFED = "folkmoot.briefed"
"""The ontology of an order whose content is `{"input", "brief", "version"}`."""
VERSION = 1
MAY_BRIEF = "coordinates"
"""The fact that says whether an agent is a team's coordinator."""

Kind = Literal[
    "previous",
    "critique",
    "request",
    "answer",
    "candidate",
    "argument",
    "clarification",
    "settled",
    "disputed",
    "offer",
    "pattern",
    "attempt",
    "precedent",
]
Duty = Literal[
    "", "revise", "criticise", "judge", "argue", "oppose", "restate", "conclude", "plan", "organise"
]


class Note(BaseModel, frozen=True):
    """One thing that was said. It does not name who said it."""

    kind: Kind
    value: Json = None
    handle: str = ""
    """Under `handoff: kv`, the cache that it is read from, in place of `value`."""


class Handoff(BaseModel, frozen=True):
    """How a skill's model call is to use and leave a cache, under `handoff: kv`."""

    after: str = ""
    """The handle of the cache to go on from."""
    latent: int = 0
    """How many latent steps to take in place of answering."""
    to: tuple[str, ...] = ()
    """Who may read the cache that it leaves: each a `skill` or an `agent.skill`."""


class Handed(BaseModel, frozen=True):
    """The answer to a brief that has a `handoff`."""

    output: Json = None
    handle: str = Field(min_length=1)
    summary: list[StrictInt] = Field(default=[], max_length=2**15)
    """The mean hidden state."""

    @classmethod
    def of(cls, value: Json) -> "Handed":
        try:
            return cls.model_validate(value)
        except ValidationError:
            raise FolkmootError(
                Code.INVALID_OUTPUT, "the skill handed over no cache", "Use `handoff: text`."
            ) from None


class Brief(BaseModel, frozen=True):
    """What a pattern such as `review` adds to an ask. A plain ask has an empty one."""

    duty: Duty = ""
    """What the skill is to do about the notes."""
    notes: tuple[Note, ...] = ()
    sample: tuple[int, ...] = Field(default=(), max_length=64)
    """Which of several answers to one input this is: a number from 0 for each pattern around."""
    temperature: float | None = Field(default=None, ge=0, le=2)
    """For every sample but the first."""
    form: Json = None
    """A JSON Schema for the answer, which a prompt skill takes in place of its own `output`."""
    handoff: Handoff | None = None

    def __bool__(self) -> bool:
        return self != NO_BRIEF

    def all(self, kind: Kind) -> list[Json]:
        """The values of the notes of one kind."""
        return [note.value for note in self.notes if note.kind == kind]

    def last(self, kind: Kind) -> Json:
        """The latest of them, or None."""
        return next(reversed(self.all(kind)), None)

    def adding(self, duty: Duty, *notes: Note) -> Self:
        return self.but(duty=duty or self.duty, notes=(*self.notes, *notes))

    def numbered(self, sample: int) -> Self:
        return self.but(sample=(*self.sample, sample))

    def afresh(self) -> "Brief":
        """For another job than the one that was briefed, such as criticising its answer."""
        return Brief(sample=self.sample, temperature=self.temperature)

    def but(self, **changes: object) -> Self:
        return self.model_copy(update=changes)


NO_BRIEF = Brief()


@dataclass(frozen=True, slots=True)
class Order:
    """What a skill or a flow is asked."""

    input: Json
    brief: Brief = NO_BRIEF

    @classmethod
    def of(cls, message: Message) -> "Order":
        if message.envelope.ontology != BRIEFED:
            return cls(message.value)
        said = message.value if isinstance(message.value, dict) else {}
        try:
            if said["version"] == VERSION:
                return cls(said["input"], Brief.model_validate(said["brief"]))
        except (KeyError, ValidationError):
            pass
        raise FolkmootError(
            Code.INVALID_INPUT,
            f"{message.envelope.recipient} cannot read the brief that came with its input",
            "Run it on the same release as the coordinator.",
        )

    def content(self, skill: str) -> tuple[str, Json]:
        """Its ontology and value. Without a brief, that is the bare input."""
        if not self.brief:
            return f"{skill}.input", self.input
        brief = self.brief.model_dump(exclude_defaults=True)
        return BRIEFED, {"version": VERSION, "input": self.input, "brief": brief}


def admit_brief(job: Job, order: Message) -> None:
    """A brief reaches a model unchecked by the skill's input type, so not everyone may send one."""
    sender = order.envelope.sender
    briefed = order.envelope.ontology == BRIEFED
    if briefed and sender != COORDINATOR and job.fact(MAY_BRIEF, sender) is not True:
        raise FolkmootError(
            Code.FORBIDDEN,
            f"{sender} sent a brief, and is no coordinator that {order.envelope.recipient} knows",
            "Ask through a flow.",
        )
