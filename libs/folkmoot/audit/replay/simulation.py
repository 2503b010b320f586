"""Runs a task's Machines against each other, on a clock of its own, with no skill and no bus.

Each message takes as long to arrive as its counterpart in the record did, and each skill's calls
are fed to its Machine from a `Performance`. With nothing changed, that is the recorded run.
"""

import heapq
import itertools
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from folkmoot.audit.replay.performance import (
    HAND_OVERS,
    SKILL,
    Beat,
    Move,
    Performance,
    Question,
    alike,
)
from folkmoot.audit.replay.premises import Premises
from folkmoot.audit.replay.transcript import (
    ORDERS,
    PERFORMER,
    Past,
    Thread,
    Transcript,
    address,
    outcomes_of,
    utterance,
)
from folkmoot.flow.machines import MACHINES
from folkmoot.protocols.conversation import CONTROL, journal_key
from folkmoot.protocols.hold import KEEP, LEASE
from folkmoot.protocols.job import Job
from folkmoot.protocols.machine import Alarm, Input, OutOfTurn, Returned
from folkmoot.v1.envelope_pb2 import CANCEL, CFP, Signed
from folkmoot.wire.content import Json, decode
from folkmoot.wire.envelope import NEVER, Draft, Message, answers
from folkmoot.wire.errors import Code, FolkmootError

_AT_ONCE = Beat()
_TIMED_OUT = {"error": {"code": Code.TIMEOUT}}


@dataclass(frozen=True, slots=True)
class Gap:
    """Something that the run came to depend on, and that nobody recorded."""

    question: Question
    fact: str = ""
    """What the agent would have looked up. Empty if it is the agent's answer that is missing."""
    outcomes: dict[int, Json] = field(default_factory=dict)
    """What had come of the skill's own requests."""


@dataclass(frozen=True, slots=True)
class Run:
    ending: Message | None
    """None if it cannot be told without what is in `gaps`."""
    gaps: list[Gap]
    played: list[tuple[Question, Performance]]
    """Each question that was answered, and where its answer came from."""
    steps: int


@dataclass(eq=False, slots=True)
class _Actor:
    agent: str
    machine: Job
    thread: Thread | None
    past: Past
    lag: int = 0
    """How much later than in the record its last input came."""
    alarm: int = NEVER
    begun: Counter[object] = field(default_factory=Counter)
    # For a skill:
    question: Question | None = None
    cast: Sequence[Performance] = ()
    playing: Performance | None = None
    next_move: int = 0
    moving: bool = False
    handed: list[Returned] = field(default_factory=list)
    known_until: int = NEVER
    """Until when the record shows that it does not answer."""
    awaited: bool = True


class Simulation:
    def __init__(self, transcript: Transcript, premises: Premises) -> None:
        self._transcript = transcript
        self._premises = premises
        self._now = transcript.opening.envelope.sent_at
        self._agenda: list[tuple[int, float, int, Callable[[], None]]] = []
        self._numbers = itertools.count()
        self._actors: dict[tuple[str, str], _Actor] = {}
        self._serving: dict[str, _Actor] = {}
        self._said: Counter[object] = Counter()
        self._silent: dict[_Actor, None] = {}
        self._played: list[tuple[Question, Performance]] = []
        self._place = ""
        self._unknown: Gap | None = None
        self._ending: Message | None = None
        self._stopped = False

    def run(self) -> Run:
        opening, steps = self._transcript.opening, 0
        self._begin(opening, self._transcript.thread)
        self._post(opening)
        while self._agenda and not self._stopped:
            self._now, _, _, happen = heapq.heappop(self._agenda)
            happen()
            steps += 1
        gaps = [
            Gap(actor.question, outcomes=outcomes_of(actor.machine, actor.handed))
            for actor in self._silent
            if actor.question and (actor.known_until < 0 or (actor.awaited and not self._ending))
        ]
        return Run(self._ending, [*gaps, *filter(None, [self._unknown])], self._played, steps)

    def _at(self, time: int, rank: float, happen: Callable[[], None]) -> None:
        heapq.heappush(self._agenda, (max(time, self._now), rank, next(self._numbers), happen))

    def _later(self, actor: _Actor, input: Input, beat: Beat) -> None:
        self._at(self._now + beat.wait, beat.rank, partial(self._step, actor, input, beat))

    def _step(self, actor: _Actor, input: Input, beat: Beat) -> None:
        if beat is not _AT_ONCE:
            actor.lag = self._now - beat.at
        now = max(self._now + beat.skew, actor.alarm if isinstance(input, Alarm) else 0)
        try:
            drafts = actor.machine.step(input, now, partial(self._fact, actor, beat))
        except OutOfTurn:
            return
        if self._stopped:
            return
        if isinstance(input, Returned):
            self._moved(actor, input)
        for draft in drafts:
            self._send(actor, draft)
        self._set_alarm(actor)
        self._perform(actor)

    # Messages.

    def _send(self, sender: _Actor, draft: Draft) -> None:
        said, id = draft.envelope, next(self._numbers).to_bytes(8)
        said.sender = sender.agent
        owner = self._premises.owner(sender.agent)
        message = Message(id, said, decode(draft.content), owner, Signed(content=draft.content))
        if answers(message, self._transcript.opening):
            self._ending, self._stopped = message, True
            return
        if not (said.reply or said.protocol == CONTROL or said.conversation in self._serving):
            threads = sender.past.threads.get(address(said), [])[sender.begun[address(said)] :]
            sender.begun[address(said)] += 1
            self._begin(message, threads[0] if threads else None)
        self._post(message)

    def _begin(self, opening: Message, thread: Thread | None) -> None:
        said, key = opening.envelope, journal_key(opening.envelope)
        # The book of leases is no part of one task, so its recorded answers are played too.
        played = said.skill in (LEASE, KEEP)
        machine = PERFORMER if played else self._premises.machine(said.recipient)
        past = (thread and thread.served_by) or Past(key, machine)
        actor = _Actor(said.recipient, MACHINES[past.machine](said.recipient, key), thread, past)
        actor.machine.suppose = self._suppose
        self._actors[actor.agent, key] = self._serving[said.conversation] = actor
        for word, beat in past.words:
            moved = replace(word, envelope=type(said)())
            moved.envelope.CopyFrom(word.envelope)
            moved.envelope.conversation = f"{key}.0"
            due = self._transcript.opening.envelope.sent_at + beat.wait
            self._at(due, beat.rank, partial(self._step, actor, moved, beat))

    def _post(self, message: Message) -> None:
        said = message.envelope
        if (actor := self._actors.get((said.recipient, journal_key(said)))) is None:
            return
        thread = self._serving.get(said.conversation, actor).thread
        recorded = f"{actor.past.key}.0" if said.protocol == CONTROL else thread and thread.id
        which = utterance(said, recorded or "")
        beats = self._transcript.taken.get(which, [])[self._said[which] :]
        self._said[which] += 1
        if not beats and self._said[which] <= self._transcript.told[which]:  # It was down.
            return
        beat = beats[0] if beats else _AT_ONCE
        if not said.reply and said.protocol != CONTROL and actor.past.machine == PERFORMER:
            if said.performative in ORDERS:
                beat = self._cast(actor, Question.of(message)) or beat
            elif said.performative == CANCEL:
                actor.awaited = False
            elif said.performative == CFP and thread and not thread.served_by:  # It was down.
                actor.question = Question.of(message)
                self._fall_silent(actor, self._now + thread.patience)
                return
        self._later(actor, message, beat)

    # Time.

    def _set_alarm(self, actor: _Actor) -> None:
        due, before = actor.machine.alarm, actor.alarm
        actor.alarm = due
        if due not in (before, NEVER):
            # Whatever the job took while this alarm was overdue comes first again.
            beat = actor.past.alarms.get(due, _AT_ONCE)
            rank = NEVER if beat is _AT_ONCE else beat.rank + 0.5
            self._at(beat.at or due, rank, partial(self._ring, actor, due, beat))

    def _ring(self, actor: _Actor, due: int, beat: Beat) -> None:
        if due != actor.alarm:
            return
        if any(each.awaited and each.known_until < self._now for each in self._silent):
            self._stopped = True  # It might have answered by now.
        else:
            self._step(actor, Alarm(), beat)

    # Skills.

    def _cast(self, actor: _Actor, question: Question) -> Beat | None:
        """Find who is to play the agent. Return how long that one took to hear the question."""
        own = actor.thread.performance if actor.thread else None
        own = own if own and own.question.gist == question.gist else None
        actor.question, actor.cast = question, self._premises.cast(question, own)
        return actor.playing.taken if self._recast(actor) and actor.playing else None

    def _recast(self, actor: _Actor) -> bool:
        """Go on with the first performance that fits all that has happened so far."""
        outcomes = outcomes_of(actor.machine, actor.handed)
        self._silent.pop(actor, None)
        for each in actor.cast:
            if (start := each.resume_at(actor.handed, outcomes)) is not None:
                actor.playing, actor.next_move = each, start
                if not each.outcome:
                    self._fall_silent(
                        actor, self._now + each.patience if each.patience >= 0 else -1
                    )
                return True
        actor.playing = None
        self._fall_silent(actor, -1)
        return False

    def _fall_silent(self, actor: _Actor, until: int) -> None:
        actor.known_until, self._silent[actor] = until, None

    def _perform(self, actor: _Actor) -> None:
        """Have the skill make its next move, once it has heard all that it had by then."""
        while actor.playing and actor.machine.order and not actor.moving:
            if actor.next_move == len(actor.playing.moves):
                return
            move = actor.playing.moves[actor.next_move]
            outcomes = outcomes_of(actor.machine, actor.handed) if move.given else {}
            if not all(alike(it, outcomes[n]) for n, it in move.given.items() if n in outcomes):
                self._recast(actor)
            elif move.given.keys() <= outcomes.keys():
                actor.moving = True
                due = self._now + move.beat.wait
                self._at(due, move.beat.rank, partial(self._move, actor, move))
            else:
                return

    def _move(self, actor: _Actor, move: Move) -> None:
        """A skill that runs out of time while it waits is like an alarm that rings."""
        gave_up = move.returned.call.kind == SKILL and alike(move.returned.result, _TIMED_OUT)
        if gave_up and actor.handed and any(e.awaited and e.known_until < 0 for e in self._silent):
            self._stopped = True  # It might have been answered by now.
        else:
            self._step(actor, move.returned, move.beat)

    def _moved(self, actor: _Actor, returned: Returned) -> None:
        assert actor.playing and actor.question
        actor.moving, actor.next_move = False, actor.next_move + 1
        if returned.call.kind in HAND_OVERS:
            actor.handed.append(returned)
        elif actor.playing.outcome and actor.next_move == len(actor.playing.moves):
            self._played.append((actor.question, actor.playing))

    # The world.

    def _suppose(self, path: str, kind: str) -> Json:
        self._place = path
        return self._premises.result(path, kind)

    def _fact(self, actor: _Actor, beat: Beat, kind: str, name: str) -> Json:
        key = f"{kind}:{name}"
        if key in beat.facts:
            fact = beat.facts[key]
        elif known := actor.past.facts.get(key):
            then = self._now - actor.lag
            fact = next((fact for at, fact in reversed(known) if at <= then), known[0][1])
        elif (fact := self._premises.fact(actor.agent, kind, name)) is ...:
            served = actor.machine.served
            step = self._place if self._place.startswith(served.step) else served.step
            self._unknown = self._unknown or Gap(Question(actor.agent, name, step, 1, None), kind)
            self._stopped = True
            raise FolkmootError(Code.UNKNOWN_NAME, f"{key} was not recorded")
        return self._premises.amend(kind, fact)
