"""A job's states. A Machine cannot be copied, so each state is the inputs that led to it."""

import itertools
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Protocol, TypeAlias

from folkmoot.protocols.machine import Input, Machine, OutOfTurn
from folkmoot.v1.envelope_pb2 import Signed
from folkmoot.wire.content import Json, decode, digest
from folkmoot.wire.envelope import NEVER, Draft, Message

Address: TypeAlias = tuple[str, str]
"""An agent, and the key of one of its jobs."""


@dataclass(slots=True)
class Fork:
    """Lets one step of a Machine go several ways. It is run once for each."""

    picks: list[int] = field(default_factory=list)
    widths: list[int] = field(default_factory=list)
    notes: list[object] = field(default_factory=list)
    """Whatever the world wants to remember of the step."""

    def pick(self, ways: int) -> int:
        self.widths.append(ways)
        if len(self.picks) < len(self.widths):
            self.picks.append(0)
        return self.picks[len(self.widths) - 1]

    def begin(self, picks: tuple[int, ...]) -> None:
        self.picks, self.widths, self.notes = list(picks), [], []

    def following(self) -> tuple[int, ...] | None:
        """The picks of the next way, if there is one."""
        for at in reversed(range(len(self.widths))):
            if self.picks[at] + 1 < self.widths[at]:
                return *self.picks[:at], self.picks[at] + 1
        return None


class Cast(Protocol):
    def machine(self, address: Address, fork: Fork) -> Machine: ...

    def fact(self, agent: str, kind: str, name: str) -> Json: ...

    def owner(self, agent: str) -> str: ...


@dataclass(eq=False, slots=True)
class Past:
    """A job, after some inputs. All but `before` and `said` are of its last step."""

    number: int
    address: Address
    before: "Past | None" = None
    input: Input | None = None
    now: int = 0
    picks: tuple[int, ...] = ()
    notes: tuple[object, ...] = ()
    sent: tuple[Message, ...] = ()
    said: tuple[Message, ...] = ()
    alarm: int = NEVER
    order: Message | None = None
    ended: bool = False

    def lineage(self) -> list["Past"]:
        """Its steps, oldest first."""
        past, steps = self, []
        while past.before:
            steps.append(past)
            past = past.before
        return steps[::-1]


class Pasts:
    """Takes each step of each job once, however many states of the whole it is part of."""

    def __init__(self, cast: Cast) -> None:
        self._cast = cast
        self._fork = Fork()
        self._numbers = itertools.count()
        self._blank: dict[Address, Past] = {}
        self._after: dict[tuple[Past, Hashable], list[Past] | OutOfTurn] = {}
        self._unspent: dict[Past, Machine] = {}
        self._messages: dict[bytes, Message] = {}

    def blank(self, address: Address) -> Past:
        if address not in self._blank:
            self._blank[address] = Past(next(self._numbers), address)
        return self._blank[address]

    def message(self, sender: str, draft: Draft) -> Message:
        """Without its causes, which no Machine decides by. They would tell equal states apart."""
        envelope = draft.envelope
        envelope.sender = sender
        envelope.ClearField("causes")
        id = digest(envelope.SerializeToString(deterministic=True), draft.content)
        if id not in self._messages:
            owner, signed = self._cast.owner(sender), Signed(content=draft.content)
            self._messages[id] = Message(id, envelope, decode(draft.content), owner, signed)
        return self._messages[id]

    def after(self, past: Past, input: Input, name: Hashable, now: int) -> list[Past] | OutOfTurn:
        """Each way that the step can go. `name` tells the input from the job's other inputs."""
        if (past, name) not in self._after:
            try:
                self._after[past, name] = list(self._ways(past, input, now))
            except OutOfTurn as refusal:
                self._after[past, name] = refusal.with_traceback(None)
        return self._after[past, name]

    def _ways(self, past: Past, input: Input, now: int) -> Iterator[Past]:
        agent, fork = past.address[0], self._fork
        picks: tuple[int, ...] | None = ()
        while picks is not None:
            machine = self._unspent.pop(past, None) or self._replayed(past)
            fork.begin(picks)
            drafts = machine.step(input, now, partial(self._cast.fact, agent))
            sent = tuple(self.message(agent, draft) for draft in drafts)
            after = Past(
                *(next(self._numbers), past.address, past, input, now),
                *(tuple(fork.picks), tuple(fork.notes), sent, past.said + sent),
                *(machine.alarm, machine.order, bool(machine.ending)),
            )
            picks = fork.following()
            if not after.ended:
                self._unspent[after] = machine
            yield after

    def _replayed(self, past: Past) -> Machine:
        machine = self._cast.machine(past.address, self._fork)
        facts = partial(self._cast.fact, past.address[0])
        for step in past.lineage():
            assert step.input is not None
            self._fork.begin(step.picks)
            machine.step(step.input, step.now, facts)
        return machine
