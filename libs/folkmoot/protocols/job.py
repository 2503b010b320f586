"""The Machine of every agent: it serves one conversation, and may begin others to do so.

A job runs a script, which speaks and listens through it. The job admits each input, hands it to the
branch that waits for it, and answers the caller exactly once.
"""

import weakref
from collections.abc import Callable, Iterator, Sequence
from functools import partial

from folkmoot.protocols.budget import Cost, Purse
from folkmoot.protocols.conversation import (
    CANCEL_JOB,
    CONTROL,
    ERROR,
    PAUSE_JOB,
    QUARANTINED,
    RESUME_JOB,
    REVOKED,
    Conversation,
    control,
    is_word,
)
from folkmoot.protocols.fibers import Fiber, Fibers, Script
from folkmoot.protocols.fipa import ASKED, CANCELLED, CLOSED
from folkmoot.protocols.machine import Alarm, Facts, Input, OutOfTurn, Returned
from folkmoot.protocols.voice import Voice
from folkmoot.v1.envelope_pb2 import (
    AGREE,
    FAILURE,
    INFORM,
    NOT_UNDERSTOOD,
    REFUSE,
)
from folkmoot.v1.journal_pb2 import Ending
from folkmoot.wire.content import Json, digest, pack, token
from folkmoot.wire.envelope import (
    CALLER,
    DELEGATED,
    MODELS,
    NEVER,
    SEED,
    SUBJECT,
    UNTRUSTED,
    Draft,
    Message,
    error_as_json,
)
from folkmoot.wire.errors import Code, FolkmootError
from folkmoot.wire.subjects import (
    COORDINATOR,
    GATEWAY,
    MONITOR,
    NEGOTIATOR,
    PLATFORM,
    REGISTRAR,
    STEERERS,
)

MAX_STEPS_AT_ONCE = 20_000

_REFUSALS = (Code.INVALID_INPUT, Code.UNKNOWN_NAME, Code.FORBIDDEN)


def span_id(agent: str, key: str) -> bytes:
    """A job is one span. Its id is derived, so that a trace stays whole across a crash."""
    return digest(f"{agent}.{key}".encode())[:8]


class Job(Voice):
    fact: Facts
    suppose: Callable[[str, str], Json] | None = None
    """In a replay: by a step's path and kind, the result to take for it, or `...` to run it."""
    _root: Fiber
    _working: Fiber
    """The branch that hears the skill's calls."""

    def __init__(self, name: str, script: Callable[["Job"], Script], agent: str, key: str) -> None:
        # Without a cycle, a job that has ended is freed at once, and spares the collector.
        fibers = Fibers(partial(Job._finish, weakref.proxy(self)))
        super().__init__(key, span_id(agent, key), fibers)
        self.name = name
        self.ending = Ending.ENDING_NONE
        self.order: Message | None = None
        self.outcomes: dict[str, Json] = {}
        self.paused = False
        self.agent = agent
        self._cancels = 0
        self._steps = 0
        self._guarded: list[Fiber] | None = None
        self._script = script
        self._started = False

    # The Machine.

    @property
    def alarm(self) -> int:
        return self._fibers.alarm

    def step(self, input: Input, now: int, facts: Facts) -> list[Draft]:
        if isinstance(input, Alarm) and self.alarm > now:
            raise OutOfTurn("nothing is due")
        fiber = self._admit(input) if isinstance(input, Message) else None
        self._fibers.now, self.fact, self._outputs, self._bytes = now, facts, [], 0
        self._steps, self.minutes = 0, []
        match input:
            case Alarm():
                self._fibers.ring()
            case Returned(call):
                self.spent.add(Cost.of(call))
                if not self.ending:
                    self._fibers.deliver(self._working, input)
            case Message() if fiber and input.envelope.protocol == CONTROL:
                self._fibers.deliver(fiber, input)
            case Message() if input.envelope.protocol == CONTROL:
                self._obey(input)
            case Message() if self.served.stage is CANCELLED and not input.envelope.reply:
                self._cancel(input)
            case Message() if fiber:
                self._fibers.deliver(fiber, input)
        self._fibers.run()
        return self._outputs

    def _admit(self, message: Message) -> Fiber | None:
        """Check the move, and say which fiber, if any, is to hear it."""
        envelope = message.envelope
        if not self._started:
            served = Conversation.opened_by(envelope)
            served.hear(envelope)
            self._started, self.opening, self.served = True, message, served
            self._labels = _inherited(message)
            self.acting_for = principal(message)
            self._root = self._working = self._fibers.start(self._run())
            self._root.causes[message.id] = None
            return None
        if (envelope.task, envelope.trace_id) != (self.task, self.opening.envelope.trace_id):
            raise OutOfTurn("the conversation belongs to another task")
        if is_word(envelope) and self._words_left.get(envelope.sender):
            self._words_left[envelope.sender] -= 1
            return self._root
        if envelope.protocol == CONTROL:
            if (envelope.sender, envelope.ontology) == (MONITOR, QUARANTINED):
                return self._root
            may = (REGISTRAR,) if envelope.ontology == REVOKED else (*STEERERS, self.served.peer)
            if envelope.sender not in may:
                raise OutOfTurn(f"{envelope.sender} may not steer a task")
            return None
        if not envelope.reply:
            self.served.hear(envelope)
            return None if envelope.performative == NOT_UNDERSTOOD else self._root
        if envelope.conversation not in self._begun:
            raise OutOfTurn("it answers a conversation that was never begun")
        conversation, fiber = self._begun[envelope.conversation]
        conversation.hear(envelope)
        if conversation.id not in fiber.conversations or envelope.performative == AGREE:
            return None
        if not conversation.live:
            del fiber.conversations[conversation.id]
        return fiber

    def _obey(self, word: Message) -> None:
        if word.envelope.ontology == CANCEL_JOB:
            self._cancel(word)
        elif word.envelope.ontology == REVOKED:
            for conversation, fiber in list(self._begun.values()):
                if conversation.peer == word.value and conversation.id in fiber.conversations:
                    del fiber.conversations[conversation.id]
                    self._fibers.deliver(fiber, conversation.broken_off(word))
        elif word.envelope.ontology in (PAUSE_JOB, RESUME_JOB):
            self.paused = word.envelope.ontology == PAUSE_JOB
            self._fibers.release()
            self._pass_on(word)

    def _pass_on(self, word: Message) -> None:
        for each in self.waits():
            if isinstance(each, Conversation) and each.steerable:
                key = token(self.agent, self.task, each.id)
                envelope = control(word.envelope.ontology, each.peer, key)
                self._stamp(envelope, [word.id])
                self._outputs.append(Draft(envelope, pack(None)))

    def _cancel(self, word: Message) -> None:
        """The first spares a guarded job's tidying up. A second does not, unless it is an outside
        caller's, who may only be retrying."""
        if self._cancels and word.envelope.sender == GATEWAY:
            return
        self.paused, self._cancels = False, self._cancels + 1
        self._fibers.release()
        for fiber in [self._root] if self._guarded is None or self._cancels > 1 else self._guarded:
            for each in fiber.descendants():
                each.causes[word.id] = None
            self._fibers.fail(fiber, FolkmootError(Code.CANCELLED, "it was cancelled"))

    def waits(self) -> Iterator[Conversation | Fiber]:
        """The conversations that are live, and the branches that are asleep."""
        for fiber in () if self.ending else self._root.descendants():
            yield from fiber.conversations.values()
            if fiber.asleep_in:
                yield fiber

    async def _run(self) -> bytes:
        return pack(await self._script(self))

    def _finish(self, fiber: Fiber) -> None:
        self.hang_up()
        if fiber is not self._root:
            return
        self.order = None
        fiber.causes[self.opening.id] = None
        if fiber.error is None:
            self.ending = Ending.DONE
            if self.served.stage is not CLOSED:
                self._send(self.served, INFORM, f"{self.served.skill}.output", fiber.result)
            return
        self.ending = Ending.CANCELLED if fiber.error.code == Code.CANCELLED else Ending.FAILED
        refused = fiber.error.code in _REFUSALS and self.served.may_say(REFUSE)
        performative = FAILURE if self.served.may_say(FAILURE) and not refused else REFUSE
        if self.served.may_say(performative):
            self._send(self.served, performative, ERROR, pack(error_as_json(fiber.error)))

    # What a script may do, besides speaking.

    @property
    def input(self) -> Json:
        """What the job was asked, for a script that does not bid."""
        if self.served.stage is not ASKED:
            raise FolkmootError(Code.INVALID_INPUT, "this agent takes requests, and does not bid")
        return self.opening.value

    async def gather(self, scripts: Sequence[Script]) -> list[Json]:
        return await self._fibers.gather(scripts)

    async def guarded(self, script: Script) -> Json:
        """Run a script so that a cancel fails it alone, and leaves the job free to tidy up."""
        guarded = self._guarded = []

        async def run() -> Json:
            guarded.append(self._fibers.current)
            return await script

        return (await self.gather([run()]))[0]

    def spawn(self, script: Script) -> Callable[[], None]:
        """Run a script alongside, until this branch ends. Return what stops it sooner."""
        parent = self._fibers.current
        fiber = self._fibers.start(script, parent)

        def stop() -> None:
            self._fibers.fail(fiber, FolkmootError(Code.CANCELLED, "it was no longer needed"))
            self._fibers.current = parent

        return stop

    def rely_on_branch(self) -> None:
        """Have the job's answer rely on all that this branch has heard."""
        self._root.causes.update(self._fibers.current.causes)

    async def sleep(self, until: int, step: str) -> None:
        fiber = self._fibers.current
        fiber.asleep_in = step
        await self._fibers.receive(until)
        fiber.asleep_in = ""

    async def next_step(self, purse: Purse) -> None:
        """Wait out a pause. A flow that never waits would hold up every other, so it is stopped."""
        self._steps += 1
        if self._steps > MAX_STEPS_AT_ONCE:
            message = f"it ran {MAX_STEPS_AT_ONCE:,} steps without asking anyone"
            raise FolkmootError(Code.TOO_LARGE, message, "Do the computing in a skill.")
        since = self.now
        while self.paused:
            await self._fibers.hold()
        purse.waited += self.now - since

    async def returned(self) -> Returned:
        """The next call that the running skill has journaled."""
        self._working = self._fibers.current
        while not isinstance(mail := await self._fibers.receive(NEVER), Returned):
            pass
        return mail

    def admit_caller(self, allowed: Sequence[str] | None) -> None:
        """Refuse a request from anyone who is not on the list, if there is one."""
        asking = principal(self.opening)
        if allowed is not None and not set(asking) & set(allowed):
            raise FolkmootError(
                Code.FORBIDDEN,
                f"{asking[0] if asking else 'nobody'} may not use {self.served.skill}",
                "Add it to `callers`.",
            )


def _inherited(opening: Message) -> dict[str, str]:
    given = opening.envelope.labels
    inherited = CALLER, UNTRUSTED, DELEGATED, SUBJECT, SEED, MODELS
    labels = {name: given[name] for name in inherited if name in given}
    return labels if opening.envelope.sender in PLATFORM else {**labels, DELEGATED: "true"}


def principal(request: Message) -> list[str]:
    """The names that a request comes under."""
    envelope = request.envelope
    if envelope.sender in (COORDINATOR, NEGOTIATOR):
        return list(envelope.acting_for)
    if envelope.sender == GATEWAY:
        return [envelope.labels.get(CALLER, GATEWAY)]
    return [envelope.sender, request.owner]
