"""Server-sent events."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Callable
from typing import TypeVar

from starlette.responses import Response, StreamingResponse

from folkmoot.wire.errors import FolkmootError

T = TypeVar("T")

_FIRST_SECONDS = 2
_QUIET_SECONDS = 15
"""Proxies close a connection that says nothing for long."""


async def event_stream(items: AsyncIterator[T], write: Callable[[T], bytes]) -> Response:
    """An error at the very start is the response's status. A later one ends the stream, and the
    client meets it when it reconnects. With no item at all, 204 tells it not to."""
    coming = asyncio.ensure_future(anext(items, None))
    await asyncio.wait([coming], timeout=_FIRST_SECONDS)
    if coming.done() and coming.result() is None:
        return Response(status_code=204)

    async def stream(coming: "asyncio.Future[T | None]") -> AsyncIterator[bytes]:
        try:
            with contextlib.suppress(FolkmootError):
                while True:
                    await asyncio.wait([coming], timeout=_QUIET_SECONDS)
                    if not coming.done():
                        yield b":\n\n"
                    elif (item := coming.result()) is None:
                        return
                    else:
                        yield write(item)
                        coming = asyncio.ensure_future(anext(items, None))
        finally:
            coming.cancel()

    headers = {"Cache-Control": "no-store", "X-Accel-Buffering": "no"}
    return StreamingResponse(stream(coming), headers=headers, media_type="text/event-stream")
