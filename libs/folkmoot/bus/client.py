"""nats-py's client, with shorter ways in and out for the messages that it gets most of."""

import re
from collections.abc import Awaitable, Callable
from typing import TypeAlias

from nats.aio.client import Client
from nats.aio.msg import Msg
from nats.aio.subscription import Subscription

Handler: TypeAlias = Callable[[Msg], Awaitable[None]]

_STATUS = b"NATS/1.0 "
_QUICK_BYTES = 1024 * 1024
_is_word = re.compile("[!-~]*").fullmatch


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

    async def publish(
        self,
        subject: str,
        payload: bytes = b"",
        reply: str = "",
        headers: dict[str, str] | None = None,
    ) -> None:
        """The usual case in a few steps. The library has the rest, and raises the errors."""
        size, queue = len(payload), self._flush_queue
        if (
            self._status != self.CONNECTED
            or queue is None
            or size + self._pending_data_size > min(self._max_payload, _QUICK_BYTES)
            or not _is_word("".join([subject, reply, *(headers or ()), *(headers or {}).values()]))
            or not subject
        ):
            return await super().publish(subject, payload, reply, headers)
        if headers:
            lines = "".join([f"{name}: {value}\r\n" for name, value in headers.items()])
            head = f"NATS/1.0\r\n{lines}\r\n"
            command = f"HPUB {subject} {reply} {len(head)} {len(head) + size}\r\n{head}"
        else:
            command = f"PUB {subject} {reply} {size}\r\n"
        self._pending.append(frame := b"%b%b\r\n" % (command.encode(), payload))
        self._pending_data_size += len(frame)
        if queue.empty():
            await self._flush_pending()
        return None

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
