"""The console: a page of static files, and the routes by which it reads the record."""

import asyncio
import contextlib
from collections.abc import AsyncIterator

from fastapi import FastAPI
from starlette.types import ASGIApp, Receive, Scope, Send

from ..gateway import Gateway
from .files import page_routes


@contextlib.asynccontextmanager
async def mount(app: FastAPI, gateway: Gateway) -> AsyncIterator[None]:
    building, built = asyncio.Lock(), list[ASGIApp]()

    def build() -> ASGIApp:
        """The archive's libraries are slow to import, and most gateways are never asked."""
        from .reader import Reader
        from .routes import data_app

        return data_app(gateway, opened.enter_context(Reader.open(gateway.project)))

    async def data(scope: Scope, receive: Receive, send: Send) -> None:
        async with building:
            if not built:
                built.append(await asyncio.to_thread(build))
        await built[0](scope, receive, send)

    with contextlib.ExitStack() as opened:
        app.include_router(page_routes(), include_in_schema=False)
        app.mount("/console-api", data)
        yield
