"""Taking work from a consumer: a standing pull, with a bounded number of deliveries in hand."""

import asyncio
import contextlib
import math
import time
from collections.abc import AsyncIterator, Callable, Coroutine
from dataclasses import dataclass

from nats.aio.msg import Msg

from folkmoot.bus.connection import NO_RESPONDERS, Bus, Stored, in_platform_account
from folkmoot.wire.content import encode

ACK_WAIT_SECONDS = 4
"""How long after its holder dies a delivery goes to another."""

_LEASE_SECONDS = 2.0
_WARY_SECONDS = 600.0
_MAX_BYTES = 16 * 1024 * 1024
_BURST, _BURST_SECONDS = 2048, 0.2
_NEXT_BURST = encode(
    {
        "batch": _BURST,
        "max_bytes": _MAX_BYTES,
        "expires": int(_LEASE_SECONDS * 1e9),
        "no_wait": True,
    }
)
"""All that there is, as soon as there is anything."""


class Pull:
    """Keeps asking for as many messages as there is room for.

    All requests lapse together at the end of a short lease, and are then made afresh. So a
    request that a restarted server has forgotten costs one lease at the most.
    """

    def __init__(self, bus: Bus, stream: str, consumer: str, window: int) -> None:
        self.heard_at = time.monotonic()
        self.outage_ended_at = -math.inf
        self._bus = bus
        self._subject = f"{bus.api}.CONSUMER.MSG.NEXT.{stream}.{consumer}"
        self._window = window
        self._room = window
        self._asked = 0
        self._wary_until = -math.inf
        self._wake = asyncio.Event()
        self._reconnects = bus.reconnects

    async def run(self, on_message: Callable[[Msg], None]) -> None:
        async def receive(message: Msg) -> None:
            if (message.headers or {}).get("Status") == NO_RESPONDERS:
                return  # From the server, not the consumer, whose node may be dead.
            silence, self.heard_at = time.monotonic() - self.heard_at, time.monotonic()
            cut_off = self._bus.remote and silence > 1.5 * _LEASE_SECONDS
            if cut_off or self._reconnects != self._bus.reconnects:
                self.outage_ended_at, self._reconnects = self.heard_at, self._bus.reconnects
            if message.reply:
                self._asked = max(0, self._asked - 1)
                self._room -= 1
                if not message.data and not in_platform_account(self._bus.login):
                    self._be_wary()
                on_message(message)
            elif "MaxBytes" in (message.headers or {}).get("Description", ""):
                self._asked = 0
            self._check()

        inbox = self._bus.new_inbox()
        subscription = await self._bus.subscribe(inbox, receive, quick=True)
        try:
            while True:
                await self._lease(inbox)
        finally:
            with contextlib.suppress(Exception):
                await subscription.unsubscribe()

    def make_room(self, count: int = 1) -> None:
        self._room += count
        self._check()

    def _be_wary(self) -> None:
        """Between accounts the server takes an empty message, which anyone can send, for the end of
        an answer, and loses the rest of the batch. So ask for one message at a time."""
        if time.monotonic() > self._wary_until:
            self._asked = 0
        self._wary_until = time.monotonic() + _WARY_SECONDS

    def _wanted(self) -> int:
        """Ask in batches, unless nothing is asked for at all."""
        wanted = self._room - self._asked
        return wanted if wanted * 4 >= self._window or (wanted > 0 and not self._asked) else 0

    def _check(self) -> None:
        if self._wanted():
            self._wake.set()

    async def _lease(self, inbox: str) -> None:
        self._asked = 0
        ends = time.monotonic() + _LEASE_SECONDS
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(_LEASE_SECONDS):
                while True:
                    self._wake.clear()
                    if wanted := self._wanted():
                        self._asked += wanted
                        expires = int(max(ends - time.monotonic(), 0.01) * 1e9)
                        batch = wanted if time.monotonic() > self._wary_until else 1
                        request = {"batch": batch, "expires": expires, "max_bytes": _MAX_BYTES}
                        for _ in range(wanted // batch):
                            await self._bus.publish(self._subject, encode(request), inbox)
                    await self._wake.wait()


@dataclass(eq=False, slots=True)
class Delivery:
    """A message that goes to another replica unless it is acknowledged."""

    stored: Stored
    ack_subject: str
    inbox: "Inbox"
    since: float
    count: int
    """How often it has been delivered, this time included."""
    holds_slot: bool = True
    waiting: bool = False
    """It waits for others, so stopping now would interrupt nothing."""

    def free_slot(self) -> None:
        """Keep the delivery, but let the next one in."""
        if self.holds_slot:
            self.holds_slot = False
            self.inbox.pull.make_room()

    async def ack(self) -> None:
        await self.inbox.bus.publish(self.ack_subject, b"+ACK")

    async def put_back(self, seconds: float) -> None:
        delay = encode({"delay": int(seconds * 1e9)})
        await self.inbox.bus.publish(self.ack_subject, b"-NAK " + delay)


class Inbox:
    """A durable consumer, which all of an agent's replicas compete for."""

    def __init__(self, bus: Bus, stream: str, window: int, consumer: str = "") -> None:
        self.bus = bus
        self.pull = Pull(bus, stream, consumer or bus.login, window)
        self.held: dict[int, Delivery] = {}
        self._pulling: asyncio.Task[None] | None = None
        self._took = asyncio.Event()
        bus.inboxes.append(self)

    async def serve(self, handle: Callable[[Delivery], Coroutine[None, None, None]]) -> None:
        async def hold(delivery: Delivery) -> None:
            try:
                await handle(delivery)
            finally:
                delivery.free_slot()
                del self.held[delivery.stored.position]

        def receive(message: Msg) -> None:
            stored, count = _stored(message), int(message.reply.split(".")[-5])
            if held := self.held.get(stored.position):
                held.ack_subject = message.reply
                self.pull.make_room()
            elif count > 1 and time.monotonic() - self.pull.outage_ended_at < _LEASE_SECONDS:
                # Its holder may be alive, and only unheard. If not, it will come round again.
                self.pull.make_room()
            else:
                delivery = Delivery(stored, message.reply, self, time.monotonic(), count)
                self.held[stored.position] = delivery
                self._took.set()
                tasks.create_task(hold(delivery))

        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._keep_alive())
            self._pulling = tasks.create_task(self.pull.run(receive))

    def close(self) -> None:
        """Take no more. What is in hand goes on."""
        if self._pulling:
            self._pulling.cancel()

    async def _keep_alive(self) -> None:
        """Work that takes long is not work that died."""
        while True:
            if not self.held:
                self._took.clear()
                await self._took.wait()
            await asyncio.sleep(ACK_WAIT_SECONDS / 4)
            stale = time.monotonic() - 0.5
            for delivery in [each for each in self.held.values() if each.since < stale]:
                await self.bus.publish(delivery.ack_subject, b"+WPI")


async def follow(
    bus: Bus, stream: str, after: int, subject: str = ""
) -> AsyncIterator[list[Stored]]:
    """Everything in a stream, or on one of its subjects, past a position, in order, for ever.

    The reader keeps its own place. The consumer is a throwaway, made anew at any doubt.
    """
    while True:
        config = {
            "deliver_policy": "by_start_sequence",
            "opt_start_seq": after + 1,
            "ack_policy": "none",
            "inactive_threshold": 30 * 10**9,
            "mem_storage": True,
            "num_replicas": 1,
            **({"filter_subject": subject} if subject else {}),
        }
        reader = _Reader(bus)
        request = {"stream_name": stream, "config": config}
        consumer = (await bus.manage(f"CONSUMER.CREATE.{stream}", request))["name"]
        subscription = await bus.subscribe(reader.inbox, reader.receive, quick=True)
        try:
            while batch := await reader.read(f"{bus.api}.CONSUMER.MSG.NEXT.{stream}.{consumer}"):
                after = batch[-1].position
                yield batch
        finally:
            with contextlib.suppress(Exception):
                await subscription.unsubscribe()


class _Reader:
    """Fetches in bursts. A standing pull would wake the server and us for every message."""

    def __init__(self, bus: Bus) -> None:
        self.inbox = bus.new_inbox()
        self._bus = bus
        self._reconnects = bus.reconnects
        self._arrived: list[Stored] = []
        self._count = 0
        self._whole = True
        self._answered = asyncio.Event()
        self._next_at = -math.inf

    async def receive(self, message: Msg) -> None:
        if not message.reply:
            # "No responders" is from the server, not the consumer, whose node may be dead.
            if (message.headers or {}).get("Status") != NO_RESPONDERS:
                self._answered.set()
            return
        _, number, _, pending = message.reply.rsplit(".", 3)
        self._count += 1
        self._whole = self._whole and int(number) == self._count
        if self._whole:
            self._arrived.append(_stored(message))
        if pending == "0" or len(self._arrived) >= _BURST or not self._whole:
            self._answered.set()

    async def read(self, subject: str) -> list[Stored]:
        """The next batch, or nothing if the consumer is in doubt."""
        if (early := self._next_at - time.monotonic()) > 0:
            await self._bus.pause(early)
        self._next_at = time.monotonic() + _BURST_SECONDS
        while not self._arrived and self._whole and await self._ask(subject):
            self._next_at = time.monotonic() + _BURST_SECONDS
        batch, self._arrived = self._arrived, []
        if len(batch) >= _BURST:
            self._next_at = -math.inf
        return batch

    async def _ask(self, subject: str) -> bool:
        """Whether the consumer has answered, if only that it has nothing."""
        self._answered.clear()
        await self._bus.publish(subject, _NEXT_BURST, self.inbox)
        for _ in range(5):
            if self._bus.reconnects != self._reconnects:
                break
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(0.6 * _LEASE_SECONDS):
                    await self._answered.wait()
                if not self._arrived:  # It may be refusing every request at once.
                    await self._bus.pause(max(0, self._next_at - time.monotonic()))
                return True
        return False


def _stored(message: Msg) -> Stored:
    """The reply subject ends: deliveries, position, consumer position, time, pending."""
    _, position, _, nanoseconds, _ = message.reply.rsplit(".", 4)
    return Stored(int(position), message.subject, message.data, int(nanoseconds) // 1_000_000)
