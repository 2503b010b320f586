"""nats-py's client, with a shorter way in for the messages that it gets most of."""

from collections.abc import Awaitable, Callable
from typing import TypeAlias

from nats.aio.client import Client
from nats.aio.msg import Msg
from nats.aio.subscription import Subscription

Handler: TypeAlias = Callable[[Msg], Awaitable[None]]

_STATUS = b"NATS/1.0 "


class QuickClient(Client):
    """Deliveries and acknowledgements skip the parsing of headers, and a queue with its task.

    If the library ever stops calling `_process_msg`, they arrive the usual way, only slower.
    """

    def __init__(self) -> None:
        super().__init__()
        self._quick: dict[int, Handler] = {}
        self._scales: dict[int, Callable[[int], None]] = {}

    async def subscribe_quickly(self, subject: str, on: Handler) -> Subscription:
        """`on` runs in the reading loop, so it must neither wait nor raise."""
        subscription = await self.subscribe(subject, cb=on)
        self._quick = {id: each for id, each in self._quick.items() if id in self._subs}
        self._quick[subscription._id] = on
        return subscription

    async def weigh(self, subject: str, on: Callable[[int], None]) -> Subscription:
        """`on` is given each message's size, with its subject and headers."""
        subscription = await self.subscribe(subject)
        self._scales[subscription._id] = on
        return subscription

    async def _process_connect_init(self) -> None:
        try:
            await super()._process_connect_init()
        finally:
            # The library's upgrade to TLS does not tell asyncio, which then warns at every close.
            writer = getattr(self._transport, "_io_writer", None)
            if writer and writer.get_extra_info("sslcontext"):
                writer._protocol._over_ssl = True

    async def _process_msg(
        self, sid: int, subject: bytes, reply: bytes, data: bytes, headers: bytes
    ) -> None:
        if scale := self._scales.get(sid):
            scale(len(subject) + len(headers or b"") + len(data))
            return
        on = self._quick.get(sid)
        is_status = not reply and headers and headers.startswith(_STATUS)
        if on and sid in self._subs and not is_status:
            await on(Msg(self, subject.decode(errors="replace"), reply.decode(), data))
        else:
            # The library stops reading for good at a subject or header that it cannot parse, and
            # any agent can send one.
            readable = subject.decode(errors="replace").encode()
            await super()._process_msg(sid, readable, reply, data, headers)

    async def _process_headers(self, headers: bytes) -> dict[str, str] | None:
        try:
            return await super()._process_headers(headers)
        except (IndexError, UnicodeDecodeError):
            return None
