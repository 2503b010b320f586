"""A task's record, arranged so that a replay can find what corresponds to each of its own steps."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import TypeAlias

from folkmoot.audit.history import INCOMPLETE, INVALID, Fault, History, JobRecord, Line
from folkmoot.audit.replay.performance import HAND_OVERS, Beat, Move, Performance, Question
from folkmoot.flow.machines import MACHINES
from folkmoot.identity.trust import is_erased
from folkmoot.protocols.conversation import CONTROL, is_word, journal_key
from folkmoot.protocols.job import Job
from folkmoot.protocols.machine import Returned, Turn, call_name
from folkmoot.v1.envelope_pb2 import (
    ACCEPT_PROPOSAL,
    CANCEL,
    INFORM,
    QUERY_IF,
    QUERY_REF,
    REQUEST,
    Envelope,
)
from folkmoot.wire.content import Json
from folkmoot.wire.envelope import Message
from folkmoot.wire.errors import Code, FolkmootError

ORDERS = (REQUEST, QUERY_REF, QUERY_IF, ACCEPT_PROPOSAL)
"""The performatives that hand over a question."""
PERFORMER = "skill/1"

Address: TypeAlias = tuple[str, str, str, int]
Utterance: TypeAlias = tuple[str, bool, int, str]


@dataclass(eq=False, slots=True)
class Past:
    """A job, as it went."""

    key: str
    machine: str
    threads: dict[Address, list["Thread"]] = field(default_factory=dict)
    facts: dict[str, list[tuple[int, Json]]] = field(default_factory=dict)
    """Each answer that it got, with the time."""
    alarms: dict[int, Beat] = field(default_factory=dict)
    """By when it was due: when each rang, or until when it is known not to have."""
    words: list[tuple[Message, Beat]] = field(default_factory=list)
    """The cancels and pauses of callers. Each one's wait counts from the task's opening."""


@dataclass(eq=False, slots=True)
class Thread:
    """A conversation, as it went."""

    id: str
    served_by: Past | None = None
    performance: Performance | None = None
    asked_at: int = 0
    patience: int = 0
    """For how long its last question was waited on, unless it was answered."""


class Transcript:
    def __init__(self, history: History) -> None:
        jobs = list(history.jobs())
        messages = history.messages_of(jobs)
        lines = [line for job in jobs for line in job.lines]
        self.opening, self.task = history.opening, history.opening.envelope.task
        erased = any(is_erased(each.signed) for each in messages)
        if erased or not all(line.content for line in lines):
            message = f"the content of {self.task} has been erased, so it cannot be replayed"
            raise FolkmootError(Code.CONFLICT, message, "`folkmoot explain` tells what is left.")
        self.ending = history.ending()
        self.owners = {each.envelope.sender: each.owner for each in messages}
        self.taken: dict[Utterance, list[Beat]] = {}
        self.told: Counter[Utterance] = Counter()
        """The words that were sent within sittings, taken or not."""
        self.facts: dict[tuple[str, str], Json] = {}
        """By agent and name, the first answer to each."""
        self.performances: list[Performance] = []
        """In the order that they were asked for."""

        self._history = history
        self._threads: dict[str, Thread] = {}
        self._sent_at = {self.opening.id: self.opening.envelope.sent_at}
        self._readers = {
            (job.agent, job.key): _Reader(job)
            for job in jobs
            if job.lines[0].entry.machine in MACHINES
        }
        self._read([job for job in jobs if (job.agent, job.key) in self._readers])
        self.thread = self._threads[self.opening.envelope.conversation]
        self._by_gist: dict[bytes, list[Performance]] = {}
        for each in self.performances:
            self._by_gist.setdefault(each.question.gist, []).append(each)

    def answers_to(self, question: Question, *, by_anyone: bool = False) -> list[Performance]:
        """The recorded answers to the same question, the nearest in agent and place first.

        Another agent's counts only at the same step, where it was a rival or a fellow voter.
        """

        def distance(performance: Performance) -> tuple[bool, ...]:
            other = performance.question
            return (
                other.agent != question.agent,
                other.step != question.step,
                other.attempt != question.attempt,
                "error" in performance.outcome,
            )

        def counts(other: Question) -> bool:
            return other.agent == question.agent or (by_anyone and other.step == question.step)

        same = self._by_gist.get(question.gist, ())
        return sorted((p for p in same if p.outcome and counts(p.question)), key=distance)

    def _read(self, jobs: list[JobRecord]) -> None:
        now = self.opening.envelope.sent_at
        self._note_sent(self.opening, Past("", ""), Beat(at=now))
        for rank, line in enumerate(_in_order(jobs)):
            entry, heard = line.entry, self._history.messages.get(line.entry.message)
            if (entry.message and not heard) or len(self._history.sent(line)) < len(entry.outputs):
                raise Fault(INCOMPLETE, line.place, "a message that it names is missing")
            now, reader = max(now, entry.at), self._readers[entry.sender, entry.journal]
            try:
                turn = Turn.recorded(entry, line.content, heard)
                beat = Beat(0, now, rank, entry.at - now, turn.facts)
                move = reader.take(turn, beat)
            except Exception as error:  # The entry's author chose its content.
                raise Fault(INVALID, line.place, f"it is no legal step: {error}") from None
            served = self._threads.get(reader.machine.served.id)
            if move and served and served.performance:
                served.performance.moves.append(move)
                served.performance.ended = rank
            if heard:
                self._note_taken(heard, reader.past, beat)
            for name, fact in turn.facts.items():
                self.facts.setdefault((entry.sender, name), fact)
            for message in self._history.sent(line):
                self._note_sent(message, reader.past, beat)
        for thread in self._threads.values():
            if thread.patience < 0:
                _stop_waiting(thread, now)

    def _note_sent(self, message: Message, sender: Past, beat: Beat) -> None:
        said, now = message.envelope, beat.at
        self._sent_at[message.id] = now
        if is_word(said):
            self.told[utterance(said, said.conversation)] += 1
        if said.reply or said.protocol == CONTROL:
            return
        if (thread := self._threads.get(said.conversation)) is None:
            reader = self._readers.get((said.recipient, journal_key(said)))
            thread = Thread(said.conversation, reader.past if reader else None)
            self._threads[thread.id] = thread
            sender.threads.setdefault(address(said), []).append(thread)
        if said.performative == CANCEL:
            _stop_waiting(thread, now)
            if thread.performance and message.error().code != Code.CANCELLED:
                thread.performance.overdue, thread.performance.ended = True, beat.rank
            return
        thread.asked_at, thread.patience = now, -1
        conducted = thread.served_by and thread.served_by.machine != PERFORMER
        if said.performative in ORDERS and not conducted:
            thread.performance = Performance(Question.of(message))
            self.performances.append(thread.performance)

    def _note_taken(self, message: Message, taker: Past, beat: Beat) -> None:
        said = message.envelope
        thread = None if said.protocol == CONTROL else self._threads.get(said.conversation)
        since = self._sent_at.get(message.id, thread.asked_at if thread else None)
        if since is None:
            wait = beat.at - self._sent_at[self.opening.id]
            taker.words.append((message, replace(beat, wait=wait)))
            return
        beat = replace(beat, wait=beat.at - since)
        self.taken.setdefault(utterance(said, said.conversation), []).append(beat)
        if not (thread and (performance := thread.performance)):
            return
        if not said.reply and said.performative in ORDERS:
            performance.taken = beat
        elif said.reply and not (thread.served_by or performance.moves):  # It keeps no journal.
            performance.ended = beat.rank
            outcome = {"output" if said.performative == INFORM else "error": message.value}
            performance.moves = Performance.giving(performance.question, outcome).moves


class _Reader:
    """Follows a journal with its Machine, for what the entries leave unsaid."""

    def __init__(self, job: JobRecord) -> None:
        self.past = Past(job.key, job.lines[0].entry.machine)
        self.machine: Job = MACHINES[self.past.machine](job.agent, job.key)
        self._handed: list[Returned] = []
        self._given: dict[int, Json] = {}
        self._since = 0

    def take(self, turn: Turn, beat: Beat) -> Move | None:
        machine, move = self.machine, None
        if (due := machine.alarm) <= turn.now:
            self.past.alarms[due] = beat
        for name, fact in turn.facts.items():
            self.past.facts.setdefault(name, []).append((beat.at, fact))
        if isinstance(turn.input, Returned) and not machine.ending:
            known = outcomes_of(machine, self._handed)
            news = {n: outcome for n, outcome in known.items() if n not in self._given}
            move = Move(turn.input, replace(beat, wait=beat.at - self._since), news)
            self._given = known
            if turn.input.call.kind in HAND_OVERS:
                self._handed.append(turn.input)
        before = machine.order, len(machine.outcomes)
        turn.replay(machine)
        if move or before != (machine.order, len(machine.outcomes)):
            self._since = beat.at
        return move


def outcomes_of(machine: Job, handed: list[Returned]) -> dict[int, Json]:
    """What has come of a skill's hand-overs so far, by their number."""
    names = enumerate(call_name(each.call) for each in handed)
    return {n: machine.outcomes[name] for n, name in names if name in machine.outcomes}


def address(said: Envelope) -> Address:
    """Names a conversation by its purpose, as its id shifts once another is left out."""
    return said.recipient, said.skill, said.step, said.attempt


def utterance(said: Envelope, conversation: str) -> Utterance:
    word = said.ontology if said.protocol == CONTROL else ""
    word = f"{said.sender} {word}" if is_word(said) else word
    return conversation, said.reply, said.performative, word


def _stop_waiting(thread: Thread, now: int) -> None:
    thread.patience = now - thread.asked_at
    if thread.performance:
        thread.performance.patience = thread.patience


def _in_order(jobs: list[JobRecord]) -> Iterator[Line]:
    """All entries by time, but that none comes before its cause, whatever the clocks said."""
    unsent = Counter(id for job in jobs for line in job.lines for id in line.entry.outputs)
    ready: list[tuple[int, int, int]] = []
    waiting: dict[bytes, list[tuple[int, int]]] = defaultdict(list)

    def line_up(job: int, index: int) -> None:
        for line in jobs[job].lines[index : index + 1]:
            if line.entry.index != index:
                raise Fault(INCOMPLETE, line.place, "it does not follow the entry before")
            if line.entry.message in unsent:
                waiting[line.entry.message].append((job, index))
            else:
                heapq.heappush(ready, (line.entry.at, job, index))

    for job in range(len(jobs)):
        line_up(job, 0)
    while ready:
        _, job, index = heapq.heappop(ready)
        yield (line := jobs[job].lines[index])
        for id in line.entry.outputs:
            del unsent[id]
            for held in waiting.pop(id, ()):
                line_up(*held)
        line_up(job, index + 1)
