"""A `Bus` whose other end is the broker in this process."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from typing import Any

from nats.aio.msg import Msg

from folkmoot.bus.access import MAX_PAYLOAD
from folkmoot.bus.client import Handler
from folkmoot.bus.connection import API, Bus, Stored, Subscription, too_large
from folkmoot.bus.servers import Servers
from folkmoot.testing.broker import Broker
from folkmoot.wire.content import encode

log = logging.getLogger(__name__)


class Link(Bus):
    remote = False

    def __init__(self, broker: Broker, login: str) -> None:
        super().__init__(Servers(), login, patience=0)
        self.api = API
        self._broker = broker
        self._subscriptions: list[_Subscription] = []
        self._is_cut = False

    @property
    def at_work(self) -> bool:
        """It holds a delivery that waits for nobody else."""
        return any(not each.waiting for inbox in self.inboxes for each in inbox.held.values())

    def cut(self) -> None:
        """Nothing more passes either way, and what was not acknowledged goes back."""
        self._is_cut = True
        while self._subscriptions:
            self._subscriptions.pop().end()

    async def subscribe(self, subject: str, on: Handler, *, quick: bool = False) -> Subscription:
        await self._cross()
        subscription = _Subscription(self._broker, subject, on, self._message)
        self._subscriptions.append(subscription)
        return subscription

    async def publish(self, subject: str, data: bytes, reply: str = "") -> None:
        await self._cross()
        self._broker.publish(subject, data, reply)

    async def pause(self, seconds: float, until: "asyncio.Future[Any] | None" = None) -> bool:
        wakers = [self._broker.nudged] if until is None else [self._broker.nudged, until]
        await asyncio.wait(wakers, timeout=seconds, return_when=asyncio.FIRST_COMPLETED)
        return until is not None and until.done()

    async def peek(self, stream: str, subject: str) -> Stored | None:
        return await self.last(stream, subject)

    async def _request(
        self, subject: str, data: bytes, headers: dict[str, str] | None
    ) -> tuple[Msg, bool]:
        if len(data) > MAX_PAYLOAD:
            raise too_large(data)
        await self._cross()
        answer = self._broker.answer(subject, data, headers or {})
        return self._message(subject, "", encode(answer)), False

    async def _cross(self) -> None:
        """Let others run, as a network would. Whoever uses a cut link goes no further."""
        self._broker.stirs += 1
        await asyncio.sleep(0)
        if self._is_cut and (task := asyncio.current_task()):
            task.cancel()
            await asyncio.sleep(0)

    def _message(self, subject: str, reply: str, data: bytes) -> Msg:
        return Msg(self._nats, subject, reply, data)


class _Subscription:
    """Hands on its messages one at a time, in order."""

    def __init__(
        self,
        broker: Broker,
        pattern: str,
        on: Callable[[Msg], Awaitable[None]],
        message: Callable[[str, str, bytes], Msg],
    ) -> None:
        self._broker = broker
        self._pattern = pattern
        self._message = message
        self._arrived: asyncio.Queue[Msg] = asyncio.Queue()
        self._handing_on = asyncio.create_task(self._hand_on(on))
        self._ended = False
        broker.listen(pattern, self._hear)

    async def unsubscribe(self) -> None:
        self.end()

    def end(self) -> None:
        if not self._ended:
            self._ended = True
            self._handing_on.cancel()
            self._broker.hang_up(self._pattern, self._hear)

    def _hear(self, subject: str, reply: str, data: bytes) -> None:
        self._arrived.put_nowait(self._message(subject, reply, data))

    async def _hand_on(self, on: Callable[[Msg], Awaitable[None]]) -> None:
        while True:
            message = await self._arrived.get()
            try:
                await on(message)
            except Exception:
                log.exception("a subscriber to %s raised", self._pattern)
