"""What a replay takes from the record in place of running a skill, or asking a person."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from folkmoot.audit.recalls import WRITING, Remembered, facts_in
from folkmoot.protocols.machine import Returned
from folkmoot.protocols.sitting import SUMMONS
from folkmoot.v1.journal_pb2 import Call
from folkmoot.wire.content import Json, encode
from folkmoot.wire.envelope import Message
from folkmoot.wire.subjects import MEMORY

HAND_OVERS = ("ask", "emit", "doubt", "guard")
"""The calls that a skill leaves to its Machine."""
SKILL = "skill"
"""The call that is the skill's own return."""


@dataclass(frozen=True, slots=True)
class Beat:
    """When an input was taken. A replay keeps each delay, so that races end as they did."""

    wait: int = 0
    """Milliseconds since whatever led to it."""
    at: int = 0
    """On one clock for all agents, which never runs backwards."""
    rank: float = -1
    """Its place among all of the task's inputs."""
    skew: int = 0
    """What the agent's own clock said, less `at`."""
    facts: Mapping[str, Json] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Question:
    agent: str
    skill: str
    step: str
    attempt: int
    input: Json
    ontology: str = ""
    """It tells whether `input` has a brief beside it."""

    @classmethod
    def of(cls, order: Message) -> "Question":
        said, input = order.envelope, order.value
        if said.ontology == SUMMONS and isinstance(input, dict):  # The skill sees no more.
            input = input.get("input")
        return cls(said.recipient, said.skill, said.step, said.attempt, input, said.ontology)

    @property
    def is_outside(self) -> bool:
        """It is put to a person or to the gateway, whose answer holds for its own step alone."""
        return self.skill.startswith("folkmoot.")

    @property
    def gist(self) -> bytes:
        """Equal for questions that ask the same, of whomever and whenever."""
        if self.is_outside and isinstance(self.input, dict):
            return encode([self.skill, self.step, {**self.input, "until": None}])
        return encode([self.skill, self.input])


@dataclass(frozen=True, slots=True)
class Move:
    """A call that a skill journaled."""

    returned: Returned
    beat: Beat = Beat()
    given: Mapping[int, Json] = field(default_factory=dict)
    """What had newly come of its hand-overs, by their number. It may have depended on that."""


@dataclass(eq=False, slots=True)
class Performance:
    """All that an agent did about one question."""

    question: Question
    moves: list[Move] = field(default_factory=list)
    taken: Beat = Beat()
    patience: int = -1
    """For how many milliseconds it is known not to have answered, if it never did."""
    overdue: bool = False
    """Whoever asked gave up on it, and did not merely stop needing it."""
    ended: float = math.inf
    """The rank of the input at which it was answered, or given up on."""

    @classmethod
    def giving(cls, question: Question, outcome: Json) -> "Performance":
        return cls(question, [Move(Returned(Call(kind=SKILL), outcome))])

    @property
    def outcome(self) -> Json:
        """`{"output": ...}`, `{"error": ...}`, or None if it never answered."""
        last = self.moves[-1].returned if self.moves else None
        return last.result if last and last.call.kind == SKILL else None

    @property
    def recalled(self) -> list[Remembered]:
        """The facts that it gave, if it is memory's answer to a reader."""
        reads = self.question.agent == MEMORY and self.question.skill not in WRITING
        return list(facts_in(self.outcome.get("output"))) if reads and self.outcome else []

    def resume_at(self, handed: Sequence[Returned], outcomes: Mapping[int, Json]) -> int | None:
        """Its next move after those hand-overs, or None if it made others, or heard otherwise."""
        own = [n for n, move in enumerate(self.moves) if move.returned.call.kind in HAND_OVERS]
        own = own[: len(handed)]
        if [_request(self.moves[n].returned) for n in own] != [_request(each) for each in handed]:
            return None
        start = own[-1] + 1 if own else 0
        for index, move in enumerate(self.moves):
            if not all(alike(it, outcomes[n]) for n, it in move.given.items() if n in outcomes):
                return None
            if index >= start and move.returned.call.kind in HAND_OVERS:
                break
        return start


def alike(one: Json, other: Json) -> bool:
    """Whether two outcomes are the same, but for the budget left and the wording of an error."""
    return _essence(one) == _essence(other)


def _essence(outcome: Json) -> bytes:
    if not isinstance(outcome, dict):
        return encode(outcome)
    if isinstance(error := outcome.get("error"), dict):
        return encode({"error": error.get("code")})
    return encode({**outcome, "left": None})


def _request(handed: Returned) -> bytes:
    given = handed.result.get("input") if isinstance(handed.result, dict) else None
    if handed.call.kind == "emit" and isinstance(given, dict):
        given = given.get("data")  # The rest of an event names its task.
    return encode([handed.call.kind, handed.call.name, given])
