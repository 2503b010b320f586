"""Starting tasks, and learning how they end.

A task's id is claimed by storing its opening message under that id, by compare-and-swap. Whoever
loses the swap sends the winner's very bytes, so however often a task is submitted, it opens once.
"""

import asyncio
import contextlib
import os
from collections.abc import AsyncIterator, Callable, Iterator
from dataclasses import replace

from nats.aio.msg import Msg

from folkmoot.bus.connection import LostSwap
from folkmoot.flow.schema import require
from folkmoot.host.arrivals import Arrivals
from folkmoot.host.journal import read_back
from folkmoot.host.member import Member
from folkmoot.host.names import Names
from folkmoot.host.origin import Origin
from folkmoot.host.progress import hearing_progress
from folkmoot.host.task import Progress, Task, ended_by, erased, pending
from folkmoot.host.tombstone import ERASED, erased_ending
from folkmoot.host.waits import find_waits, is_spoilt, state_by
from folkmoot.identity.signing import id_of
from folkmoot.identity.trust import parse
from folkmoot.protocols.conversation import journal_key
from folkmoot.v1.envelope_pb2 import Envelope, Signed
from folkmoot.wire import subjects
from folkmoot.wire.content import Json, decode
from folkmoot.wire.envelope import Draft, Message
from folkmoot.wire.errors import Code, FolkmootError

MAX_ID = 256
DIRECT_CALL_MS = 5 * 60_000

_POLL_SECONDS = 2.0
_GRACE_MS = 10_000


class Caller:
    def __init__(self, member: Member) -> None:
        self.member = member
        self.resolve = Names(member).resolve
        self._waiting: dict[str, list[asyncio.Queue[Signed]]] = {}
        self._sending: set[asyncio.Task[tuple[Message, bool]]] = set()

    @classmethod
    @contextlib.asynccontextmanager
    async def open(cls, member: Member) -> AsyncIterator["Caller"]:
        caller = cls(member)
        await member.bus.subscribe(
            subjects.message(member.name, "*"), caller._on_answer, quick=True
        )
        try:
            yield caller
        finally:
            if caller._sending:
                await asyncio.wait(caller._sending, timeout=1)

    async def submit(self, name: str, input: Json, id: str | None, origin: Origin) -> Task:
        """Return once the task is stored."""
        opening, new = await self._open(name, input, task_id(id), origin)
        return pending(opening, "queued") if new else await self.inspect(opening)

    async def run(self, name: str, input: Json, id: str | None, origin: Origin) -> Task:
        task = task_id(id)
        with self._listening(task) as answers:
            opening, new = await self._open(name, input, task, origin)
            return await self._ending(opening, answers, look_first=not new)

    async def forward(self, request: Signed) -> None:
        """Open a task with a request that was signed earlier, unless it has been opened."""
        if not await self._claim(request, task := parse(Envelope, request.body).task):
            await self._resend_if_queued(await self.opening(task))

    async def wait(self, opening: Message, timeout: float | None = None) -> Task:
        """The task once it ends, or as it stands after `timeout` seconds."""
        with self._listening(opening.envelope.task) as answers, contextlib.suppress(TimeoutError):
            async with asyncio.timeout(timeout):
                await self._resend_if_queued(opening)
                return await self._ending(opening, answers, look_first=True)
        return await self.inspect(opening)

    def progress(
        self, task: str, hear: Callable[[Progress], object]
    ) -> contextlib.AbstractAsyncContextManager[None]:
        return hearing_progress(self.member, task, hear)

    async def inspect(self, opening: Message, *, behind: bool = False) -> Task:
        """A task as it stands, with what it waits for.

        With `behind`, also what its events and tidying up ask of people, even after its end.
        """
        task = await self.state_of(opening)
        if erased_ending(opening) or (task.state != "running" and not (behind and task.ended)):
            return task
        found = await find_waits(self.member, opening, behind=behind)
        if task.ended:
            return replace(task, waits=tuple(each.wait for each in found if each.questions))
        waits = [each.wait for each in found]
        return replace(task, state=state_by(waits), waits=tuple(waits))

    async def opening(self, task: str) -> Message:
        """A task whose event still waits its turn is brought forward by being asked after."""
        bus, subject = self.member.bus, subjects.task(task)
        if (stored := await bus.last(subjects.TASKS, subject)) is None:
            if request := await Arrivals(bus).opening(task):
                await self.forward(request)
            stored = await bus.last(subjects.TASKS, subject)
        if stored is None:
            raise unknown_task(task)
        return await self.member.message(parse(Signed, stored.data))

    async def openings(self) -> AsyncIterator[Message]:
        """Of every task, oldest first."""
        async for _, opening in self.openings_of("*"):
            yield opening

    async def openings_of(self, caller: str, after: int = 0) -> AsyncIterator[tuple[int, Message]]:
        """Of the tasks whose ids begin with that name, each with its position."""
        async for stored in self.member.bus.scan(subjects.TASKS, subjects.tasks_of(caller), after):
            yield stored.position, await self.member.message(parse(Signed, stored.data))

    async def state_of(self, opening: Message) -> Task:
        """As the journal of the agent that was asked has it."""
        if ending := erased_ending(opening):
            return erased(opening, ending)
        try:
            return await self._journaled(opening)
        except FolkmootError as error:
            if not is_spoilt(opening.envelope.recipient, error):
                raise
            return pending(opening, "running")

    async def _journaled(self, opening: Message) -> Task:
        envelope = opening.envelope
        async for page in read_back(self.member, envelope.recipient, journal_key(envelope)):
            if page.entry.machine == ERASED:
                return erased(opening, page.entry.ending)
            if not page.entry.ending:
                return pending(opening, "running")
            for output in page.outputs:
                if task := ended_by(opening, await self.member.message(output)):
                    return task
        return pending(opening, "queued")

    async def _open(
        self, name: str, input: Json, task: str, origin: Origin
    ) -> tuple[Message, bool]:
        target = await self.resolve(name)
        draft = origin.request(task, target.agent, target.skill, input, self.member.now())
        if target.is_flow:  # A skill's own types are its judge, not their schema.
            require(input, target.schema, Code.INVALID_INPUT, f"the input of {target.skill}")
        elif target.agent != subjects.COORDINATOR:
            draft.envelope.deadline = self.member.now() + DIRECT_CALL_MS
        # Shielded, so that an interrupted caller does not leave a task claimed and unsent.
        sending = asyncio.create_task(self._send(draft))
        self._sending.add(sending)
        sending.add_done_callback(self._sending.discard)
        return await asyncio.shield(sending)

    async def _send(self, draft: Draft) -> tuple[Message, bool]:
        task = draft.envelope.task
        signed = self.member.signer.draw_up(draft.envelope, draft.content)
        await self.member.sign_drawn_up()
        if not await self._claim(signed, task):
            first = await self.opening(task)
            if erased_ending(first):
                raise FolkmootError(
                    Code.CONFLICT, f"the task {task!r} has been erased", "Use another id."
                )
            if _question(first.envelope, first.signed) != _question(draft.envelope, signed):
                raise FolkmootError(
                    Code.CONFLICT,
                    f"the task {task!r} exists, with another flow or other input",
                    "Use another id.",
                )
            await self._resend_if_queued(first)
            return first, False
        input = decode(draft.content)
        return Message(id_of(signed), draft.envelope, input, subjects.PLATFORM_OWNER, signed), True

    async def _claim(self, request: Signed, task: str) -> bool:
        """Take the task's id and send its request, or say False if the id is taken."""
        try:
            await self.member.bus.store(subjects.task(task), request.SerializeToString(), after=0)
        except LostSwap:
            return False
        await self.member.send(request)
        return True

    async def _resend_if_queued(self, opening: Message) -> None:
        """Whoever claimed the task may have died before sending it."""
        if (await self.state_of(opening)).state == "queued":
            await self.member.send(opening.signed)

    async def _ending(
        self, opening: Message, answers: "asyncio.Queue[Signed]", *, look_first: bool
    ) -> Task:
        """Listen for the answer, and now and then look in the journal for one that was missed."""
        look = look_first
        while True:
            if look and (task := await self.state_of(opening)).ended:
                return task
            if look and task.state == "queued" and self.member.now() > opening.deadline + _GRACE_MS:
                raise FolkmootError(
                    Code.UNREACHABLE,
                    f"{opening.envelope.recipient} has not answered by the call's deadline",
                    "It will record the task's ending when it runs again.",
                )
            look = True
            with contextlib.suppress(TimeoutError, FolkmootError):
                async with asyncio.timeout(_POLL_SECONDS):
                    signed = await answers.get()
                if ended := ended_by(opening, await self.member.message(signed)):
                    return ended

    @contextlib.contextmanager
    def _listening(self, task: str) -> Iterator["asyncio.Queue[Signed]"]:
        answers: asyncio.Queue[Signed] = asyncio.Queue()
        self._waiting.setdefault(task, []).append(answers)
        try:
            yield answers
        finally:
            self._waiting[task].remove(answers)
            if not self._waiting[task]:
                del self._waiting[task]

    async def _on_answer(self, delivered: Msg) -> None:
        with contextlib.suppress(FolkmootError):
            signed = parse(Signed, delivered.data)
            for answers in self._waiting.get(parse(Envelope, signed.body).task, ()):
                answers.put_nowait(signed)


def unknown_task(task: str) -> FolkmootError:
    return FolkmootError(Code.UNKNOWN_TASK, f"there is no task {task!r}", "Check its id.")


def task_id(given: str | None) -> str:
    if given is None:
        return os.urandom(8).hex()
    if not (isinstance(given, str) and 0 < len(given) <= MAX_ID and given.isprintable()):
        raise FolkmootError(
            Code.INVALID_INPUT, f"a task's id is text of 1 to {MAX_ID} printable characters"
        )
    return given


def _question(envelope: Envelope, signed: Signed) -> tuple[str, str, str | None, bytes]:
    return envelope.recipient, envelope.skill, envelope.labels.get("caller"), signed.content
