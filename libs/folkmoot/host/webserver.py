"""Serving HTTP inside a process that owns its own signals and loop."""

import asyncio
import contextlib
import socket
import ssl
from collections.abc import AsyncIterator, Iterator

import httptools
import uvicorn
from starlette.types import ASGIApp
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from folkmoot.wire.errors import Code, FolkmootError

_DRAIN_SECONDS = 5


class _Server(uvicorn.Server):
    def __init__(self, config: uvicorn.Config) -> None:
        super().__init__(config)
        self.stopping = asyncio.Event()

    async def main_loop(self) -> None:
        """Once a second, for the Date header. Uvicorn's own loop wakes ten times as often."""
        while not (await self.on_tick(0) or self.stopping.is_set()):
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self.stopping.wait(), 1)

    @contextlib.contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield


class _Http(HttpToolsProtocol):
    """Declines an offer to upgrade, such as Java's client makes with each plain request.

    The parser takes such a request's body for another protocol, and uvicorn then serves it with
    none. So its head is read again without the offer.
    """

    def data_received(self, data: bytes) -> None:
        self._unset_keepalive_if_required()
        while data:
            try:
                return self.parser.feed_data(data)
            except httptools.HttpParserError:
                return self.send_400_response("This is no HTTP request.")
            except httptools.HttpParserUpgrade as offer:
                if self.parser.get_method() == b"CONNECT":
                    return self.send_400_response("This is no proxy.")
                data = self._head_without_offer() + data[offer.args[0] :]
                self.parser = httptools.HttpRequestParser(self)
        return None

    def on_headers_complete(self) -> None:
        if not self.parser.should_upgrade():
            super().on_headers_complete()

    def on_message_complete(self) -> None:
        if not self.parser.should_upgrade():
            super().on_message_complete()

    def _head_without_offer(self) -> bytes:
        method, version = self.parser.get_method(), self.parser.get_http_version().encode()
        headers = (b"%b: %b\r\n" % each for each in self.headers if each[0] != b"upgrade")
        return b"%b %b HTTP/%b\r\n%b\r\n" % (method, self.url, version, b"".join(headers))


@contextlib.asynccontextmanager
async def serve_http(
    app: ASGIApp, host: str, port: int, tls: ssl.SSLContext | None = None
) -> AsyncIterator[None]:
    """Listen for as long as the block runs. Then requests in hand have a while to finish."""
    try:
        listener = socket.create_server((host, port), backlog=1024)
    except OSError as error:
        raise FolkmootError(
            Code.BAD_CONFIG,
            f"cannot listen on {host}:{port}: {error.strerror}",
            "Stop what uses the port, or choose another.",
        ) from None
    config = uvicorn.Config(
        app,
        http=_Http,
        lifespan="off",
        ws="none",
        log_config=None,
        access_log=False,
        proxy_headers=False,
        server_header=False,
        timeout_graceful_shutdown=_DRAIN_SECONDS,
    )
    config.load()
    config.ssl = tls
    server = _Server(config)
    with listener:
        async with asyncio.TaskGroup() as tasks:
            serving = tasks.create_task(server.serve([listener]))
            try:
                yield
            finally:
                server.stopping.set()
                await asyncio.wait([serving])  # A cancelled TaskGroup would cut it short.
