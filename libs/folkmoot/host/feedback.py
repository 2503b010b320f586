"""Giving feedback, and finding it.

A task's feedback has a subject of its own in the message stream, and grows by compare-and-swap. So
its revisions have one order, whoever gives them, and a repeat is known however late it comes.
"""

import asyncio
import contextlib
from dataclasses import replace

from folkmoot.bus.connection import LostSwap, Stored
from folkmoot.host.caller import Caller
from folkmoot.host.member import Member
from folkmoot.identity.trust import parse
from folkmoot.protocols.feedback import Feedback, Outcome
from folkmoot.v1.envelope_pb2 import Signed
from folkmoot.wire import subjects
from folkmoot.wire.content import encode
from folkmoot.wire.envelope import Message
from folkmoot.wire.errors import Code, FolkmootError
from folkmoot.wire.subjects import MESSAGES

MAX_REVISIONS = 100


async def give(
    caller: Caller, opening: Message, outcome: Outcome, by: str, event: str = ""
) -> Feedback:
    """Return once it is stored. What already stands is not said again, nor is one `event` twice."""
    member, task = caller.member, await caller.state_of(opening)
    if task.error and task.error.code == Code.ERASED:
        raise FolkmootError(Code.CONFLICT, f"the task {task.id!r} has been erased")
    if not task.ended:
        message = f"the task {task.id!r} has no outcome yet: it is {task.state}"
        raise FolkmootError(Code.CONFLICT, message, "Give the feedback once it has ended.")
    score, subject = outcome.score_of(task.output), subjects.feedback(task.id)
    while True:
        stored = [each async for each in member.bus.scan(MESSAGES, subject)]
        messages = [await _message(member, each) for each in stored]
        told = outcome.expected, outcome.note, event
        new = Feedback(task.id, len(stored) + 1, by, member.now(), score, *told)
        if first := _repeated(new, list(filter(None, map(Feedback.of, messages)))):
            return replace(first, repeat=True)
        if new.revision > MAX_REVISIONS:
            message = f"the task {task.id!r} has had feedback {MAX_REVISIONS} times, the limit"
            raise FolkmootError(Code.CONFLICT, message)
        signed = member.sign(new.draft(opening, messages[-1] if messages else None))
        with contextlib.suppress(LostSwap):
            after = stored[-1].position if stored else 0
            await member.bus.store(subject, signed.SerializeToString(), after=after)
            return new


class Scores:
    """The score that stands for each task, folded from the stream."""

    def __init__(self, member: Member) -> None:
        self._member = member
        self._scores: dict[str, float] = {}
        self._position = 0
        self._folding = asyncio.Lock()

    def of(self, task: str) -> float | None:
        return self._scores.get(task)

    async def catch_up(self) -> None:
        bus = self._member.bus
        async with self._folding:
            end = await bus.end_of(MESSAGES)
            async for stored in bus.scan(MESSAGES, subjects.feedback(None), self._position):
                if stored.data and (said := Feedback.of(await _message(self._member, stored))):
                    self._scores[said.task] = said.score
            self._position = end


def _repeated(new: Feedback, earlier: list[Feedback]) -> Feedback | None:
    """An event that comes again must not undo a correction that was made since."""
    if new.event:
        return next((each for each in earlier if each.event == new.event), None)
    return next((each for each in earlier[-1:] if _words(each) == _words(new)), None)


def _words(feedback: Feedback) -> bytes:
    return encode([feedback.by, feedback.score, feedback.expected, feedback.note])


async def _message(member: Member, stored: Stored) -> Message:
    return await member.message(parse(Signed, stored.data))
