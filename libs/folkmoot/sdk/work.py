"""One run of a skill, as the parts of its `Context` share it."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from folkmoot.flow.guards import Guard
from folkmoot.host.calls import Calls
from folkmoot.project.redaction import NO_REDACTION, Redactor
from folkmoot.protocols.brief import NO_BRIEF, Brief
from folkmoot.protocols.budget import Cost, Purse
from folkmoot.protocols.machine import Returned
from folkmoot.protocols.once import BEGUN
from folkmoot.protocols.shadow import SHADOW
from folkmoot.sdk.models import Models
from folkmoot.v1.envelope_pb2 import INFORM, Envelope
from folkmoot.v1.journal_pb2 import Call
from folkmoot.wire import subjects
from folkmoot.wire.content import Json, pack
from folkmoot.wire.envelope import Draft, error_from
from folkmoot.wire.errors import Code, FolkmootError

_ADDRESS = {"type", "source", "subject", "scope", "key", "conversation", "ids", "sources"}


class Slot:
    """A skill's place among those that may run at once. It is given up while the skill waits."""

    def __init__(self, calls: Calls, slots: asyncio.Semaphore) -> None:
        self._calls = calls
        self._delivery = calls.delivery
        self._slots = slots
        self._held = False
        self._waits = 0
        self._taking = asyncio.Lock()

    async def take(self) -> None:
        async with self._taking:
            if not self._held:
                self._delivery.waiting = True
                await self._slots.acquire()
                self._held, self._delivery.waiting = True, False
                await self._calls.unless_stopping()

    def give_up(self) -> None:
        if self._held:
            self._held = False
            self._slots.release()

    @contextlib.asynccontextmanager
    async def freed(self) -> AsyncIterator[None]:
        self._waits += 1
        self.give_up()
        self._delivery.waiting = True
        self._delivery.free_slot()
        try:
            yield
        finally:
            self._waits -= 1
            self._delivery.waiting = self._waits > 0
        if not self._waits:
            await self.take()


class Watched(NamedTuple):
    function: Callable[..., Any]
    guard: Guard | None
    outside: bool


@dataclass(slots=True)
class Work:
    calls: Calls
    models: Models
    purse: Purse
    slot: Slot
    timeout: asyncio.Timeout
    feedback: list[str] = field(default_factory=list)
    """Why each earlier answer was sent back."""
    brief: Brief = NO_BRIEF
    cache: Json = None
    """Under `handoff: kv`, the handle and summary that the latest model call gave."""
    keeps_own_time: bool = False
    """The skill has effects, so whoever asked waits for it, past any deadline."""
    redactor: Redactor = NO_REDACTION
    """For all that the agent gives to others."""
    watched: Sequence[Watched] = ()
    """Skills, which keep their guards and their marks if a model is given them as functions."""

    def refuse_in_shadow(self, what: str) -> None:
        """A shadow must cause nothing. Standing holds this error against nobody."""
        if self.calls.order.envelope.step.endswith(SHADOW):
            raise FolkmootError(Code.OVER_BUDGET, f"an agent in quarantine may not use {what}")

    async def see_through(self) -> None:
        """From now on the skill has no time limit, in this process or the next."""
        with contextlib.suppress(RuntimeError):  # It has just run out.
            self.timeout.reschedule(None)
        await self.calls.record(Call(kind=BEGUN), None)

    async def ask(self, target: str, input: Json) -> Json:
        asked = await self.hand_over("ask", target, input)
        async with self.slot.freed():
            outcome = await self.calls.outcome(asked.call)
        self.purse.put_back(Purse(outcome["left"]))
        if "error" in outcome:
            raise error_from(outcome["error"])
        return outcome["output"]

    async def hand_over(self, kind: str, name: str, input: Json) -> Returned:
        """Journal a request for the Machine to send, with half of what is left to spend."""

        async def set_aside(_: Call) -> Json:
            return {
                "input": await self._redacted(kind, name, input),
                "budget": self.purse.take(2).left,
            }

        pack(input)
        handed, replayed = await self.calls.once(kind, name, input, set_aside)
        if replayed:
            self.purse.spend(Cost(**handed.result["budget"]))
        return handed

    async def _redacted(self, kind: str, name: str, input: Json) -> Json:
        """An event's envelope, and a fact's scope and key, must still say where it belongs."""
        framed = kind == "emit" or name.startswith(f"{subjects.MEMORY}.")
        if not (self.redactor and framed and isinstance(input, dict)):
            return await self.redactor.value(input)
        said = {key: input[key] for key in input.keys() - _ADDRESS}
        return {**input, **await self.redactor.value(said)}

    async def report(self, value: Json) -> None:
        """Progress is signed, and not stored: whoever is not listening misses it."""
        member, order = self.calls.member, self.calls.order.envelope
        envelope = Envelope(
            task=order.task,
            performative=INFORM,
            ontology="folkmoot.progress",
            step=order.step,
            sent_at=member.now(),
        )
        signed = member.sign(Draft(envelope, pack(await self.redactor.value(value))))
        subject = subjects.progress(member.name, order.task)
        await member.bus.publish(subject, signed.SerializeToString())
