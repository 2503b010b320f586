"""A running skill's calls, each made once: after a crash, the journal answers instead."""

import asyncio
import contextlib
from collections import Counter
from collections.abc import Awaitable, Callable, Coroutine
from contextvars import ContextVar
from typing import TypeAlias, TypeVar

from folkmoot.bus.pull import Delivery
from folkmoot.host.journal import Journal, Page
from folkmoot.host.member import Member
from folkmoot.protocols.job import span_id
from folkmoot.protocols.machine import Input, Returned, call_name
from folkmoot.v1.journal_pb2 import Call
from folkmoot.wire.content import Json, digest, encode
from folkmoot.wire.envelope import Message
from folkmoot.wire.errors import Code, FolkmootError

T = TypeVar("T")

_within: ContextVar[str] = ContextVar("within", default="")
"""The call that is being made. Those made inside it are counted apart: once it is recorded they
are not made again, and a later call that asks the same would otherwise take their answers."""

_OF_THE_SKILL = ("model", "retry", "salt", "step", "tool", "tools")
"""The kinds of call whose results no Machine reads."""
_FIRST_LOOK_SECONDS, _LAST_LOOK_SECONDS = 0.02, 1.0


class Calls:
    _secret: tuple[Callable[[Json], str], Callable[[str], Json]] | None = None

    def __init__(
        self,
        member: Member,
        order: Message,
        journal: Journal,
        delivery: Delivery,
        step: Callable[[Returned], Coroutine[None, None, Page]],
        stopping: asyncio.Event,
    ) -> None:
        self._stopping = stopping
        self.member = member
        self.order = order
        self.delivery = delivery
        self._journal = journal
        self._step = step
        self._made: Counter[tuple[str, str, bytes]] = Counter()
        self._shielded: set[asyncio.Task[object]] = set()

    @property
    def recorded(self) -> list[Call]:
        return [page.entry.call for page in self._journal.pages if page.entry.HasField("call")]

    @property
    def inputs(self) -> list[Input]:
        """All that the job has taken so far."""
        return [page.turn.input for page in self._journal.pages]

    @property
    def sealed(self) -> bool:
        return self._secret is not None

    @property
    def traceparent(self) -> str:
        span = span_id(self.member.name, self._journal.pages[0].entry.journal)
        return f"00-{self.order.envelope.trace_id.hex()}-{span.hex()}-01"

    @property
    def ended(self) -> bool:
        """Whether the job is over. A skill is also cancelled when its process merely stops."""
        return self._journal.ended.is_set()

    def keep_secret(self, seal: Callable[[Json], str], open: Callable[[str], Json]) -> None:
        """From now on, journal what the skill's own calls return only under seal."""
        self._secret = seal, open

    async def once(
        self, kind: str, name: str, request: Json, make: Callable[[Call], Awaitable[Json]]
    ) -> tuple[Returned, bool]:
        """A call's recorded result, making it first if there is none, and whether there was one.

        A call is known by what it asks, not by its turn, so changed code never takes an old answer
        for a new question. `make` may note on the `Call` what it used.
        """
        asked = digest(self.order.signed.salt, encode([_within.get(), request]))
        occurrence = self._made[kind, name, asked]
        self._made[kind, name, asked] += 1
        call = Call(kind=kind, name=name, request_digest=asked, occurrence=occurrence)
        if not self._journal.recall(call):
            await self._journal.refresh()  # A replica that was taken for dead may have made it.
        if page := self._journal.recall(call):
            return self._returned(page), True
        call.started_at = self.member.now()
        outer = _within.set(call_name(call))
        try:
            result = await make(call)
        finally:
            _within.reset(outer)
        return await self.record(call, result), False

    async def record(self, call: Call, result: Json) -> Returned:
        """Journal a call. If it is there already, the first result stands."""
        if self._secret and call.kind in _OF_THE_SKILL:
            result = {"sealed": self._secret[0](result)}
        return self._returned(await self.shield(self._step(Returned(call, result))))

    def _returned(self, page: Page) -> Returned:
        returned = page.turn.input
        assert isinstance(returned, Returned)
        if self._secret and returned.call.kind in _OF_THE_SKILL:
            return Returned(returned.call, self._secret[1](returned.result["sealed"]))
        return returned

    async def outcome(self, call: Call) -> Json:
        """What came of a call that the Machine carries on, such as an ask."""
        pause = _FIRST_LOOK_SECONDS
        while True:
            grew = self._journal.grew
            if call_name(call) in (outcomes := await self._journal.outcomes()):
                return outcomes[call_name(call)]
            self._raise_if_ended()
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(pause):
                    await grew.wait()
                continue
            await self._journal.refresh()  # The answer may have gone to another replica.
            pause = min(2 * pause, _LAST_LOOK_SECONDS)

    def start_over(self, kind: str) -> None:
        """Let the next calls of this kind find those that are recorded, as after a crash."""
        self._made = Counter({made: n for made, n in self._made.items() if made[0] != kind})

    def _raise_if_ended(self) -> None:
        if self.ended:
            raise FolkmootError(
                Code.CANCELLED, "the job has been cancelled, and can ask for no more"
            )

    async def unless_stopping(self) -> None:
        """Begin nothing in a process that is stopping. The next one will take the order up."""
        if self._stopping.is_set():
            self.delivery.waiting = True
            await asyncio.Future()

    async def shield(self, work: Coroutine[None, None, T]) -> T:
        """Do something that cancelling the skill must not cut short."""
        task = asyncio.create_task(work)
        self._shielded.add(task)
        task.add_done_callback(self._shielded.discard)
        return await asyncio.shield(task)

    async def finished(self) -> None:
        while self._shielded:
            await asyncio.wait(self._shielded)


Runner: TypeAlias = Callable[[Message, Calls], Awaitable[Json]]
"""Runs the skill that a message orders, and gives {"output": ...} or {"error": ...}."""
