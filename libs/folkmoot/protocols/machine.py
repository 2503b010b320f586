"""A Machine decides, and does nothing else: it has no I/O, clock or randomness of its own.

Its state is whatever its inputs so far have made it. So it is never saved: the same inputs
rebuild it, in a Host after a crash and in a verifier years later.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol, TypeAlias

from folkmoot.v1.journal_pb2 import Call, Ending, Entry
from folkmoot.wire.content import Json, decode
from folkmoot.wire.envelope import Draft, Message
from folkmoot.wire.errors import Code, FolkmootError


@dataclass(frozen=True, slots=True)
class Alarm:
    """The time that the Machine asked for has come."""


@dataclass(frozen=True, slots=True)
class Returned:
    """A skill, or a call that it made, has returned."""

    call: Call
    result: Json


def call_name(call: Call) -> str:
    """Tells a call from all others of its journal."""
    return f"{call.kind}/{call.name}/{call.request_digest.hex()}/{call.occurrence}"


Input: TypeAlias = Message | Alarm | Returned

Facts: TypeAlias = Callable[[str, str], Json]
"""Looks up the world by kind and name. Whatever a Machine looks up is journaled with the input."""


class OutOfTurn(FolkmootError):
    """The input is no legal move. The Machine is as it was."""

    def __init__(self, message: str) -> None:
        super().__init__(Code.OUT_OF_TURN, message)


class Machine(Protocol):
    name: str
    """With a version, such as `flow/1`. A version never changes what it decides."""
    ending: Ending
    order: Message | None
    """The message that asked for a skill to be run, until the skill returns."""
    outcomes: dict[str, Json]
    """What came of the calls that the skill left to its Machine, by `call_name`."""
    minutes: list[Json]
    """What its last step put on record, besides its messages."""

    @property
    def alarm(self) -> int:
        """When to be woken, or `NEVER`."""

    def step(self, input: Input, now: int, facts: Facts) -> list[Draft]:
        """Take one input, or raise `OutOfTurn`."""


Machines: TypeAlias = Callable[[str, str], Machine]
"""Makes a fresh Machine for an agent's name and a journal's key."""


@dataclass(frozen=True, slots=True)
class Turn:
    """All that went into one step."""

    input: Input
    now: int
    facts: Mapping[str, Json]
    minutes: Sequence[Json] = ()
    """What the Machine made of it, which is stored beside it."""

    @classmethod
    def recorded(cls, entry: Entry, content: bytes, message: Message | None) -> "Turn":
        """The step that a journal entry records. `message` is the one that it names, if any."""
        noted = decode(content)
        if not (isinstance(noted, dict) and {"facts", "result"} <= noted.keys()):
            raise FolkmootError(Code.MALFORMED, f"entry {entry.index} does not hold its facts")
        if message is not None:
            input: Input = message
        elif entry.alarm:
            input = Alarm()
        else:
            input = Returned(entry.call, noted["result"])
        return cls(input, entry.at, noted["facts"], noted.get("minutes", ()))

    def noted(self) -> Json:
        """The content of this step's journal entry."""
        result = self.input.result if isinstance(self.input, Returned) else None
        noted = {"facts": self.facts, "result": result}
        return {**noted, "minutes": self.minutes} if self.minutes else noted

    def replay(self, machine: Machine) -> list[Draft]:
        return machine.step(self.input, self.now, lambda kind, name: self.facts[f"{kind}:{name}"])


def take_turn(machine: Machine, input: Input, now: int, facts: Facts) -> tuple[Turn, list[Draft]]:
    """Step a Machine against the live world, and note what it looked up."""
    seen: dict[str, Json] = {}

    def look_up(kind: str, name: str) -> Json:
        key = f"{kind}:{name}"
        if key not in seen:
            seen[key] = facts(kind, name)
        return seen[key]

    drafts = machine.step(input, now, look_up)
    return Turn(input, now, seen, machine.minutes), drafts
