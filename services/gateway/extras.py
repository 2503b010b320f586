"""Routes whose library is an extra. It is imported only when a request first needs it."""

import asyncio
import importlib
from collections.abc import Awaitable, Callable
from importlib.util import find_spec
from typing import TypeAlias

from fastapi import FastAPI, Request, Response

from folkmoot.wire.errors import Code

from .gateway import Gateway
from .problems import problem

_Endpoint: TypeAlias = Callable[[Gateway, Request], Awaitable[Response]]

_CARD = "/.well-known/agent-card.json"
_ROUTES = (
    ("a2a", "card", "GET", (_CARD, f"/a2a{_CARD}", f"/a2a/{{flow}}{_CARD}")),
    ("a2a", "call", "POST", ("/a2a", "/a2a/", "/a2a/{flow}", "/a2a/{flow}/")),
    ("mcp", "call", "POST", ("/mcp", "/mcp/")),
)


def add_extras(app: FastAPI, gateway: Gateway) -> None:
    for extra, function, method, paths in _ROUTES:
        route = _Route(gateway, extra, function)
        for path in paths:
            app.add_route(path, route.answer, [method], include_in_schema=False)


class _Route:
    def __init__(self, gateway: Gateway, extra: str, function: str) -> None:
        self._gateway, self._extra, self._function = gateway, extra, function
        self._endpoint: _Endpoint | None = None

    async def answer(self, request: Request) -> Response:
        if self._endpoint is None:
            if not find_spec(self._extra):
                cause = f"this gateway cannot speak {self._extra.upper()}"
                remedy = f"Install Folkmoot's `{self._extra}` extra."
                return problem(501, Code.BAD_CONFIG, f"{cause}. {remedy}")
            # It may take a second, which other callers need not wait out.
            name = f".{self._extra}_api"
            module = await asyncio.to_thread(importlib.import_module, name, __package__)
            self._endpoint = getattr(module, self._function)
        await request.body()
        answering = asyncio.ensure_future(self._endpoint(self._gateway, request))
        hung_up = asyncio.ensure_future(request.receive())
        try:
            await asyncio.wait([answering, hung_up], return_when=asyncio.FIRST_COMPLETED)
            # A call may wait for days, and must not outlive its caller. The task goes on.
            return answering.result() if answering.done() else Response(status_code=204)
        finally:
            answering.cancel()
            hung_up.cancel()
