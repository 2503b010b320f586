"""Before every HTTP route: the token is checked first, and only then is a bounded body read."""

import asyncio

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from folkmoot.wire.content import MAX_BYTES
from folkmoot.wire.errors import Code, FolkmootError
from folkmoot.wire.event import BATCH, MAX_BATCH_BYTES, media_type

from .gateway import Gateway
from .problems import problem_for

OPEN = ("/console", "/healthz", "/openapi.json")
"""These need no token, and tell nothing of the project."""
OPEN_BELOW = ("/console/", "/v1/hooks/")
"""The console's own files, and webhooks, which are signed instead."""

_BODY_SECONDS = 30


class Door:
    def __init__(self, app: ASGIApp, gateway: Gateway) -> None:
        self._app = app
        self._gateway = gateway

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers, path, caller = dict(scope["headers"]), scope["path"], ""
        if path.startswith("/v1/tasks/"):  # Routed as it was sent, since an id may hold a slash.
            scope["path"] = scope["raw_path"].decode("latin-1")
        try:
            if not (path in OPEN or path.startswith(OPEN_BELOW)):
                shown = headers.get(b"authorization", b"").decode("latin-1")
                scope["bearer"] = self._gateway.authenticate(shown)
                caller = scope["bearer"].name
            if size := _size(headers, path):
                with self._gateway.limits.holding(caller, size):
                    body = await _body(receive, size)
                size, receive = len(body), _replaying(body, receive)
            with self._gateway.limits.holding(caller, size):
                await self._app(scope, receive, send)
        except FolkmootError as error:
            await problem_for(error)(scope, receive, send)


def _size(headers: dict[bytes, bytes], path: str) -> int:
    """The most that the body may turn out to be. A chunked one declares nothing."""
    kind = media_type(headers.get(b"content-type", b"").decode("latin-1"))
    most = MAX_BATCH_BYTES if (path, kind) == ("/v1/events", BATCH) else MAX_BYTES
    size = most if b"transfer-encoding" in headers else int(headers.get(b"content-length", 0))
    if size > most:
        raise _too_large(most)
    if headers.get(b"content-encoding", b"identity").lower() != b"identity":
        raise FolkmootError(Code.MALFORMED, "Content-Encoding is not supported", "Send it plain.")
    return size


async def _body(receive: Receive, most: int) -> bytes:
    body, more = bytearray(), True
    try:
        async with asyncio.timeout(_BODY_SECONDS):
            while more:
                message = await receive()
                if message["type"] != "http.request":
                    raise FolkmootError(Code.MALFORMED, "the body was cut short")
                body += message.get("body", b"")
                more = message.get("more_body", False)
                if len(body) > most:
                    raise _too_large(most)
    except TimeoutError:
        raise FolkmootError(Code.MALFORMED, f"the body took over {_BODY_SECONDS} s") from None
    return bytes(body)


def _replaying(body: bytes, receive: Receive) -> Receive:
    unread: list[Message] = [{"type": "http.request", "body": body}]

    async def replay() -> Message:
        return unread.pop() if unread else await receive()

    return replay


def _too_large(most: int) -> FolkmootError:
    remedy = "Store the data elsewhere, and pass a reference."
    return FolkmootError(Code.TOO_LARGE, f"the body is over {most:,} bytes", remedy)
