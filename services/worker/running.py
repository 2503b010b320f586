"""Running a skill. Whatever it does, the outcome is a value, and touches no other task."""

import asyncio
import contextvars
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from folkmoot.flow.fields import suggest
from folkmoot.host.calls import Calls
from folkmoot.host.loop import IN_FLIGHT
from folkmoot.host.member import now
from folkmoot.mechanisms.bidding import WHOLE
from folkmoot.sdk.context import Context
from folkmoot.sdk.models import Models
from folkmoot.sdk.skill import Skill
from folkmoot.wire.content import Json, decode, pack
from folkmoot.wire.envelope import NEVER, Message, error_as_json
from folkmoot.wire.errors import Code, FolkmootError

from .loading import describe


class Skills:
    def __init__(self, agent: str, skills: Mapping[str, Skill], models: Models, deps: Any) -> None:
        self._agent = agent
        self._skills = skills
        self._models = models
        self._deps = deps
        self._threads = ThreadPoolExecutor(IN_FLIGHT, "skill")
        self._running = 0

    def schemas(self) -> dict[str, Json]:
        return {name: skill.schema for name, skill in self._skills.items()}

    def bid(self, name: str) -> Json:
        if name not in self._skills:
            return None
        return {
            "capability": round(WHOLE * self._skills[name].capability),
            "availability": WHOLE * max(0, IN_FLIGHT - self._running) // IN_FLIGHT,
        }

    async def run(self, order: Message, calls: Calls) -> Json:
        self._running += 1
        try:
            return {"output": await self._in_time(order, calls)}
        except FolkmootError as error:
            return {"error": error_as_json(error)}
        finally:
            self._running -= 1

    async def _in_time(self, order: Message, calls: Calls) -> Json:
        name = order.envelope.skill
        if name not in self._skills:
            message = f"{self._agent} does not offer {name!r}"
            raise FolkmootError(Code.UNKNOWN_NAME, message, suggest(name, self._skills))
        late = FolkmootError(
            Code.TIMEOUT, f"{self._agent} did not finish {name} in time", "Raise the `timeout`."
        )
        if (left := order.deadline - now()) <= 0:
            raise late
        try:
            async with asyncio.timeout(left / 1000 if order.deadline < NEVER else None):
                return await self._call(self._skills[name], order, calls)
        except TimeoutError:
            raise late from None

    async def _call(self, skill: Skill, order: Message, calls: Calls) -> Json:
        context = Context(order, calls, self._models, self._deps)
        try:
            arguments = skill.arguments(order.signed.content, context)
            if skill.is_async:
                returned = await skill.function(**arguments)
            else:
                returned = await asyncio.get_running_loop().run_in_executor(
                    self._threads, contextvars.copy_context().run, _in_thread, skill, arguments
                )
            return _sendable(skill, skill.output(returned))
        except FolkmootError:
            raise
        except BaseException as error:  # sys.exit() in a skill is that skill's failure too.
            task = asyncio.current_task()
            if isinstance(error, asyncio.CancelledError) and task and task.cancelling():
                raise
            message = f"{self._agent}.{skill.name} raised {describe(error)}"
            raise FolkmootError(Code.SKILL_FAILED, message) from None


def _in_thread(skill: Skill, arguments: dict[str, Any]) -> Any:
    try:
        return skill.function(**arguments)
    except StopIteration as error:  # A future cannot hold one, and would never finish.
        raise RuntimeError("StopIteration").with_traceback(error.__traceback__) from None


def _sendable(skill: Skill, output: Json) -> Json:
    try:
        return decode(pack(output))
    except FolkmootError as error:
        message = f"what {skill.name} returned cannot be sent: {error.message}"
        raise FolkmootError(Code.INVALID_OUTPUT, message, error.remedy) from None
