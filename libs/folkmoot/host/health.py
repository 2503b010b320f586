"""Liveness, readiness and metrics, over HTTP.

They are answered on a thread of their own, as a skill that holds the event loop is not dead.
"""

import asyncio
import contextlib
import socket
import threading
import time
from http import HTTPStatus

from folkmoot.bus.connection import Bus
from folkmoot.host.pulse import LONGEST_BLOCK_SECONDS
from folkmoot.telemetry import metrics
from folkmoot.wire.errors import Code, FolkmootError

STARTING, READY, DRAINING = "starting", "ready", "draining"

_REQUEST_SECONDS, _REQUEST_BYTES = 5, 8192


class Health:
    def __init__(self, name: str) -> None:
        self.name = name
        self.stage = STARTING
        self.bus: Bus | None = None
        self._turned_at = time.monotonic()

    def watch(self, loop: asyncio.AbstractEventLoop) -> None:
        """Note that the loop turns, now and every second."""
        self._turned_at = time.monotonic()
        loop.call_later(1, self.watch, loop)

    def listen(self, host: str, port: int) -> int:
        """For as long as the process lives. Return the port, which for 0 is any that is free."""
        try:
            listener = socket.create_server((host, port))
        except OSError as error:
            raise FolkmootError(
                Code.BAD_CONFIG,
                f"cannot listen on {host}:{port}: {error.strerror}",
                "Give each process a FOLKMOOT_HEALTH_PORT of its own.",
            ) from None

        async def serve() -> None:
            server = await asyncio.start_server(self._talk, sock=listener, limit=_REQUEST_BYTES)
            await server.serve_forever()

        threading.Thread(target=lambda: asyncio.run(serve()), name="health", daemon=True).start()
        return int(listener.getsockname()[1])

    @property
    def _hung(self) -> bool:
        """Starting may take any time: a model may have to be fetched."""
        stood = time.monotonic() - self._turned_at
        return self.stage != STARTING and stood > LONGEST_BLOCK_SECONDS

    @property
    def _state(self) -> str:
        if self._hung:
            return "hung"
        cut_off = self.stage == READY and self.bus and not self.bus.connected
        return "cut off from NATS" if cut_off else self.stage

    def _answer(self, method: bytes, path: bytes) -> tuple[HTTPStatus, bytes]:
        state = self._state
        if method not in (b"GET", b"HEAD"):
            return HTTPStatus.METHOD_NOT_ALLOWED, b"only GET\n"
        if path == b"/metrics":
            inboxes = self.bus.inboxes if self.bus else []
            metrics.in_hand.set(sum(len(inbox.held) for inbox in inboxes))
            metrics.ready.set(int(state == READY), self.name)
            return HTTPStatus.OK, metrics.exposition()
        if (well := {b"/livez": not self._hung, b"/readyz": state == READY}.get(path)) is None:
            return HTTPStatus.NOT_FOUND, b"there are /livez, /readyz and /metrics\n"
        return HTTPStatus.OK if well else HTTPStatus.SERVICE_UNAVAILABLE, f"{state}\n".encode()

    async def _talk(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        unreadable = OSError, EOFError, ValueError, asyncio.LimitOverrunError
        with contextlib.closing(writer), contextlib.suppress(*unreadable):
            async with asyncio.timeout(_REQUEST_SECONDS):
                method, target, _ = (await reader.readuntil(b"\r\n\r\n")).split(b" ", 2)
                status, body = self._answer(method, target.partition(b"?")[0])
                head = (
                    f"HTTP/1.1 {status.value} {status.phrase}\r\nConnection: close\r\n"
                    f"Content-Type: {metrics.CONTENT_TYPE}\r\nContent-Length: {len(body)}\r\n\r\n"
                )
                writer.write(head.encode() + (b"" if method == b"HEAD" else body))
                await writer.drain()
