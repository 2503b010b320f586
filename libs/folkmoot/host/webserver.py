"""Serving HTTP inside a process that owns its own signals and loop."""

import asyncio
import contextlib
import socket
import ssl
from collections.abc import AsyncIterator, Iterator

import uvicorn
from starlette.types import ASGIApp

from folkmoot.wire.errors import Code, FolkmootError

_DRAIN_SECONDS = 5


class _Server(uvicorn.Server):
    @contextlib.contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield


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
                server.should_exit = True
                await asyncio.wait([serving])  # A cancelled TaskGroup would cut it short.
