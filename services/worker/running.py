"""Running a skill. Whatever it does, the outcome is a value, and touches no other task."""

import asyncio
import contextvars
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from folkmoot.flow.fields import suggest
from folkmoot.host.calls import Calls
from folkmoot.host.member import Member
from folkmoot.mechanisms.standing import WHOLE
from folkmoot.protocols.brief import Order
from folkmoot.protocols.budget import Allowance
from folkmoot.protocols.once import BEGUN
from folkmoot.sdk.agent import WATCHED, Agent, watched_among
from folkmoot.sdk.context import Context
from folkmoot.sdk.effects import Effects
from folkmoot.sdk.guard import admit
from folkmoot.sdk.handoff import Thought, handed
from folkmoot.sdk.models import Models
from folkmoot.sdk.skill import Rejected, Skill
from folkmoot.sdk.work import Slot, Work
from folkmoot.v1.journal_pb2 import Call
from folkmoot.wire.content import Json, decode, pack
from folkmoot.wire.envelope import NEVER, Message, error_as_json
from folkmoot.wire.errors import Code, FolkmootError

from .loading import describe
from .probation import Probation

ANSWERS = 3
"""How many a skill may give before a wrong one fails it."""
_QUEUED = 256
"""Orders taken beyond those that run, so that a busy worker still reads cancels, and bids."""


class Skills:
    def __init__(self, member: Member, agent: Agent, models: Models, deps: Any) -> None:
        self._name = member.name
        self._skills = agent._skills
        self._concurrency = agent._concurrency
        self._redactor = agent._redactor
        self._watched = [*watched_among(self._skills.values()), *WATCHED]
        self._models = models
        self._deps = deps
        self._effects = Effects(member)
        self._probation = Probation()
        self._slots = asyncio.Semaphore(self._concurrency)
        self._threads = ThreadPoolExecutor(self._concurrency, "skill")
        self._in_hand = 0

    def bid(self, name: str) -> Json:
        if name not in self._skills:
            return None
        return {
            "capability": round(WHOLE * self._skills[name].capability),
            "availability": WHOLE * max(0, self._concurrency - self._in_hand) // self._concurrency,
        }

    async def run(self, order: Message, calls: Calls) -> Json:
        self._in_hand += 1
        if self._in_hand <= self._concurrency + _QUEUED:
            calls.delivery.free_slot()
        slot = Slot(calls, self._slots)
        try:
            return {"output": await self._in_time(order, calls, slot)}
        except FolkmootError as error:
            return {"error": error_as_json(await self._redacted(error))}
        finally:
            slot.give_up()
            self._in_hand -= 1

    async def _redacted(self, error: FolkmootError) -> FolkmootError:
        try:
            said = await self._redactor.value([error.message, error.remedy, error.data])
        except FolkmootError as failure:
            return failure
        return FolkmootError(error.code, *said)

    async def _in_time(self, order: Message, calls: Calls, slot: Slot) -> Json:
        name = order.envelope.skill
        if name not in self._skills:
            message = f"{self._name} does not offer {name!r}"
            raise FolkmootError(Code.UNKNOWN_NAME, message, suggest(name, self._skills))
        late = FolkmootError(
            Code.TIMEOUT, f"{self._name} did not finish {name} in time", "Raise the `timeout`."
        )
        seen_through = order.deadline == NEVER or any(c.kind == BEGUN for c in calls.recorded)
        left = None if seen_through else (order.deadline - calls.member.now()) / 1000
        if left is not None and left <= 0:
            raise late
        try:
            async with calls.member.pace.timeout(left) as timeout:
                await slot.take()
                work = Work(calls, self._models, Allowance.granted_by(order).purse, slot, timeout)
                async with self._probation.of(calls):
                    return await self._answer(self._skills[name], work)
        except TimeoutError:
            raise late from None

    async def _answer(self, skill: Skill, work: Work) -> Json:
        """An answer that fails its type or its conditions goes back, if the skill takes `ctx`."""
        order = Order.of(work.calls.order)
        work.brief, work.keeps_own_time = order.brief, skill.effects
        work.redactor, work.watched = self._redactor, self._watched
        if self._redactor and order.brief.handoff:
            message = f"{self._name} redacts its answers, and a cache cannot be redacted"
            raise FolkmootError(Code.BAD_CONFIG, message, "Use `handoff: text`.")
        if skill.guard or skill.outside:
            await admit(work, skill.name, work.calls.order.value, skill.guard, skill.outside)
        content = pack(order.input) if order.brief else work.calls.order.signed.content
        context = Context(work, self._effects if skill.effects else None, self._deps)
        while True:
            try:
                output = await self._call(skill, content, context)
                if self._redactor:
                    return decode(pack(await self._redactor.value(output)))
                return handed(output, work.cache, skill.name) if order.brief.handoff else output
            except Rejected as rejected:
                if not skill.takes_context or len(work.feedback) + 1 >= ANSWERS:
                    raise
                work.calls.start_over("emit")  # Another try must not tell the same news twice.
                again = Call(kind="retry", occurrence=len(work.feedback))
                again.started_at = work.calls.member.now()
                work.feedback.append((await work.calls.record(again, rejected.reason)).result)

    async def _call(self, skill: Skill, content: bytes, context: Context) -> Json:
        try:
            arguments = skill.arguments(content, context)
            if skill.is_async:
                returned = await skill.function(**arguments)
            else:
                returned = await asyncio.get_running_loop().run_in_executor(
                    self._threads, contextvars.copy_context().run, _in_thread, skill, arguments
                )
            return skill.output(returned, arguments)
        except BaseException as raised:  # sys.exit() in a skill is that skill's failure too.
            task = asyncio.current_task()
            if isinstance(raised, asyncio.CancelledError) and task and task.cancelling():
                raise
            error = raised
            while isinstance(error, BaseExceptionGroup):
                error = error.exceptions[0]
            if isinstance(error, Thought):
                return None
            if isinstance(error, FolkmootError):
                raise error from None
            message = f"{self._name}.{skill.name} raised {describe(error)}"
            raise FolkmootError(Code.SKILL_FAILED, message) from None


def _in_thread(skill: Skill, arguments: dict[str, Any]) -> Any:
    try:
        return skill.function(**arguments)
    except StopIteration as error:  # A future cannot hold one, and would never finish.
        raise RuntimeError("StopIteration").with_traceback(error.__traceback__) from None
