"""Every way in and out. Each is a skin on the one `Gateway`."""

import contextlib
from collections.abc import AsyncIterator

from folkmoot.host.webserver import serve_http

from . import console
from .door import Door
from .edge import serve_edge
from .extras import add_extras
from .gateway import Gateway
from .grpc_api import serve_grpc
from .http_api import build_app
from .tls import load_tls


@contextlib.asynccontextmanager
async def listening(gateway: Gateway) -> AsyncIterator[None]:
    project, app = gateway.project, build_app(gateway)
    add_extras(app, gateway)
    host, tls = project.listen_host, load_tls(project)
    parts = [
        console.mount(app, gateway),
        serve_edge(app, gateway),
        serve_grpc(gateway, host, project.port("grpc"), tls),
        serve_http(Door(app, gateway), host, project.port("http"), tls.context if tls else None),
    ]
    async with contextlib.AsyncExitStack() as stack:
        for part in parts:
            await stack.enter_async_context(part)
        yield
