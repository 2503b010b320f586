"""Every state that a task can come to, nearest first.

Any message may take any time, so any alarm may ring before it comes. Each job has its own clock,
which moves on only to an alarm, or to the time at which a message that it takes was sent.
"""

from collections import deque
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from folkmoot.explore.pasts import Address, Cast, Past, Pasts
from folkmoot.protocols.conversation import CONTROL, Conversation, journal_key, not_understood
from folkmoot.protocols.machine import Alarm, Input, OutOfTurn, Returned
from folkmoot.v1.envelope_pb2 import CANCEL, FAILURE, INFORM, NOT_UNDERSTOOD, Envelope
from folkmoot.v1.journal_pb2 import Call
from folkmoot.wire.content import Json, pack
from folkmoot.wire.envelope import NEVER, Draft, Message
from folkmoot.wire.errors import Code, FolkmootError


class World(Cast, Protocol):
    """All that is not a Machine. An outcome is `{"output": ...}` or `{"error": ...}`."""

    def address(self, message: Message) -> Address | None:
        """The job that a message is for. None if it is for a person, or another outsider."""

    def outcomes(self, asked: Message) -> Sequence[Json]:
        """What an outsider may answer, or a skill return."""


class State(NamedTuple):
    jobs: frozenset[Past]
    mail: frozenset[bytes]
    """The messages on their way, and the questions that outsiders have yet to answer."""


@dataclass(frozen=True, slots=True)
class Move:
    """One job takes one input."""

    input: Input
    job: Past
    """After the step, or as it was if it refused."""
    to: State
    refusal: OutOfTurn | None = None


class Space:
    def __init__(self, world: World, first: Sequence[tuple[str, Draft]], most_states: int) -> None:
        """`first` are the messages that are on their way at the start, each with its sender."""
        self._world = world
        self._most_states = most_states
        self._pasts = Pasts(world)
        self._mail: dict[bytes, tuple[Message, Address | None]] = {}
        self._answers: dict[bytes, list[Message]] = {}
        self._ended: dict[Hashable, Past] = {}
        self._merged: dict[Past, Past] = {}
        mail = self._posted(frozenset(), [self._pasts.message(*each) for each in first])
        self._came_by: dict[State, tuple[State, Move] | None] = {State(frozenset(), mail): None}

    def __len__(self) -> int:
        """How many states have been found."""
        return len(self._came_by)

    def walk(
        self, follow: Callable[[Move], bool] = lambda move: True
    ) -> Iterator[tuple[State, list[Move]]]:
        """Each state that such moves lead to, with all the moves from it."""
        queue = deque(self._came_by)
        while queue:
            moves = list(self._moves(state := queue.popleft()))
            yield state, moves
            for move in moves:
                if move.to not in self._came_by and follow(move):
                    self._came_by[move.to] = state, move
                    queue.append(move.to)
            if len(self) > self._most_states:
                raise FolkmootError(Code.TOO_LARGE, f"it has over {self._most_states:,} states")

    def path(self, state: State) -> list[Move]:
        """A shortest one."""
        moves = []
        while came_by := self._came_by[state]:
            state, move = came_by
            moves.append(move)
        return moves[::-1]

    def mail(self, state: State) -> list[Message]:
        return [self._mail[id][0] for id in sorted(state.mail)]

    def _moves(self, state: State) -> Iterator[Move]:
        jobs = {job.address: job for job in sorted(state.jobs, key=lambda job: job.number)}

        def deliver(message: Message, address: Address, spent: bytes) -> Iterator[Move]:
            job = jobs.get(address) or self._pasts.blank(address)
            if job.before or message.envelope.protocol != CONTROL:  # A Host puts an early one back.
                now = max(job.now, message.envelope.sent_at)
                rest = State(state.jobs, state.mail - {spent})
                yield from self._step(rest, job, message, message.id, now)

        for id in sorted(state.mail):
            message, address = self._mail[id]
            if address:
                yield from deliver(message, address, id)
                continue
            for answer in self._answers_to(message):
                yield from deliver(
                    answer, (message.envelope.sender, journal_key(answer.envelope)), id
                )
        for job in jobs.values():
            for n, outcome in enumerate(self._world.outcomes(job.order) if job.order else ()):
                yield from self._step(state, job, Returned(Call(kind="skill"), outcome), n, job.now)
            if job.alarm < NEVER:
                yield from self._step(state, job, Alarm(), None, max(job.now, job.alarm))

    def _step(
        self, state: State, job: Past, input: Input, name: Hashable, now: int
    ) -> Iterator[Move]:
        ways = self._pasts.after(job, input, name, now)
        if isinstance(ways, OutOfTurn):
            assert isinstance(input, Message)
            objection = self._pasts.message(job.address[0], not_understood(input, ways, now))
            sent = [] if input.envelope.performative == NOT_UNDERSTOOD else [objection]
            yield Move(input, job, State(state.jobs, self._posted(state.mail, sent)), ways)
            return
        for after in ways:
            kept = job if job.ended and not after.sent else self._merge(after)
            to = State(state.jobs - {job} | {kept}, self._posted(state.mail, after.sent))
            yield Move(input, after, to)

    def _merge(self, job: Past) -> Past:
        """Once a job has ended, the order in which it heard and said things no longer matters."""
        if job.ended and job not in self._merged:
            heard = (step.input for step in job.lineage() if isinstance(step.input, Message))
            moves = frozenset(_move(message.envelope) for message in (*heard, *job.said))
            self._merged[job] = self._ended.setdefault((job.address, moves), job)
        return self._merged.get(job, job)

    def _posted(self, mail: frozenset[bytes], sent: Sequence[Message]) -> frozenset[bytes]:
        for message in sent:
            if message.id not in self._mail:
                self._mail[message.id] = message, self._world.address(message)
            said = message.envelope
            if self._mail[message.id][1] or said.performative != CANCEL:
                mail |= {message.id}
            else:  # An outsider's question is withdrawn.
                asked = ((id, self._mail[id][0].envelope.conversation) for id in mail)
                mail -= {id for id, conversation in asked if conversation == said.conversation}
        return mail

    def _answers_to(self, asked: Message) -> list[Message]:
        if asked.id not in self._answers:
            outcomes = () if asked.envelope.reply else self._world.outcomes(asked)
            drafts = (_answer(asked.envelope, outcome) for outcome in outcomes)
            self._answers[asked.id] = [
                self._pasts.message(asked.envelope.recipient, draft) for draft in drafts
            ]
        return self._answers[asked.id]


def _answer(asked: Envelope, outcome: Json) -> Draft:
    conversation = Conversation.opened_by(asked)
    conversation.hear(asked)
    envelope = conversation.say(FAILURE if "error" in outcome else INFORM)
    envelope.task, envelope.trace_id = asked.task, asked.trace_id
    return Draft(envelope, pack(outcome.get("error") or outcome["output"]))


def _move(said: Envelope) -> Hashable:
    return said.conversation, said.sender, said.recipient, said.performative
