"""What a running skill can reach. Its calls are journaled, and not made again after a crash."""

from collections.abc import Callable
from dataclasses import replace
from types import EllipsisType
from typing import Any, Self

from folkmoot.protocols.brief import NO_BRIEF, Brief
from folkmoot.protocols.hold import veiled
from folkmoot.sdk.effects import Effects, call
from folkmoot.sdk.generation import Generation
from folkmoot.sdk.memory import Memory
from folkmoot.sdk.plain import plain
from folkmoot.sdk.work import Work
from folkmoot.v1.journal_pb2 import Call
from folkmoot.wire.content import Json, decode, pack
from folkmoot.wire.errors import Code, FolkmootError

_MAX_NAME = 256


class Context(Generation):
    def __init__(self, work: Work, effects: Effects | None, deps: Any) -> None:
        super().__init__(work)
        self.deps = deps
        """What the agent's `lifespan` yielded."""
        self.task = work.calls.order.envelope.task
        """The id of the task that this work is for."""
        self.agent = work.calls.member.name
        """The name that this agent runs under."""
        self._effects = effects

    @property
    def feedback(self) -> str | None:
        """Why the skill's last answer was sent back, if it was."""
        return self._work.feedback[-1] if self._work.feedback else None

    @property
    def brief(self) -> Brief:
        """What a pattern such as `review` sent beside the input. Model calls include it."""
        return self._work.brief

    def without_brief(self) -> Self:
        """A `ctx` whose model calls leave the brief out, for those that do not write the answer."""
        return self._doing(replace(self._work, brief=NO_BRIEF))

    @property
    def traceparent(self) -> str:
        """This work's span, in W3C's form. Spans made under it join the task's trace."""
        return self._work.calls.traceparent

    @property
    def memory(self) -> Memory:
        """The facts and conversations that this agent shares with others."""
        return Memory(self.ask, self._work)

    def fence(self, resource: str) -> int:
        """The token of the `hold` on a resource that this skill runs in. It rises with each lease,
        so a store that refuses any but the highest it has seen is safe from a former holder."""
        leases = self._work.calls.order.envelope.budget.leases
        if veiled(resource) not in leases:
            remedy = f"Ask for the skill inside {{hold: {resource}, steps: [...]}}."
            raise FolkmootError(Code.FORBIDDEN, f"{resource} is not held", remedy)
        return leases[veiled(resource)]

    async def ask(self, skill: str, input: Any = None) -> Json:
        """Have a flow, a `skill` or an `agent.skill` done, out of this skill's budget."""
        return await self._work.ask(_name(skill), plain(input))

    async def emit(self, type: str, data: Any = None) -> None:
        """Send an event to every `@agent.on` handler and trigger for its type, and do not wait."""
        source = f"/agents/{self.agent}"
        event = {"type": type, "source": source, "subject": self.task, "data": plain(data)}
        await self._work.hand_over("emit", _name(type), event)

    async def progress(self, value: Any) -> None:
        """Tell whoever is waiting for the task how it is going."""
        await self._work.report(plain(value))

    async def step(
        self,
        name: str,
        fn: Callable[[], Any],
        *,
        once: str | int | EllipsisType = ...,
        check: Callable[[], Any] | None = None,
    ) -> Json:
        """Call `fn`, and journal its result as JSON, so that a resumed skill does not repeat it.

        With `once`, `fn` is a side effect that happens one time for that key, across all of this
        agent's tasks. If it is not known whether it happened, `check` is called: it returns the
        result, or None if it did not happen. With no `check`, the task goes `in_doubt`.
        """

        if once is None:  # A missing key must not turn an effect into a step that may repeat.
            raise FolkmootError(Code.SKILL_FAILED, f"the step {name!r} has None as its `once` key")

        async def make(step: Call) -> Json:
            if once is ...:
                return plain(await call(fn))
            if self._effects is None:
                raise FolkmootError(
                    Code.BAD_CONFIG,
                    f"the step {name!r} has an effect that its skill does not declare",
                    "Write @agent.skill(effects=True).",
                )
            return await self._effects.once(self._work, step, _name(str(once)), fn, check)

        returned, _ = await self._work.calls.once("step", _name(name), str(once), make)
        return decode(pack(returned.result))  # A copy, which the skill may change.


def _name(name: str) -> str:
    if not (isinstance(name, str) and 0 < len(name) <= _MAX_NAME and name.isprintable()):
        message = f"{str(name)[:40]!r} is not 1 to {_MAX_NAME} printable characters"
        raise FolkmootError(Code.INVALID_INPUT, message)
    return name
