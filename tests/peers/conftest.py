import asyncio
import contextlib
import socket

import pytest
import uvicorn


@pytest.fixture
async def listen():
    """Serves an ASGI application on loopback, in the test's own loop, and gives its URL."""

    async def stop(server, serving):
        server.should_exit = server.force_exit = True
        for task in server.server_state.tasks:
            task.cancel()
        await serving

    async def start(app):
        listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        server = uvicorn.Server(uvicorn.Config(app, lifespan="off", log_config=None))
        server.capture_signals = contextlib.nullcontext
        stack.push_async_callback(stop, server, asyncio.create_task(server.serve([listener])))
        return f"http://127.0.0.1:{listener.getsockname()[1]}"

    async with contextlib.AsyncExitStack() as stack:
        yield start


@pytest.fixture(autouse=True)
def no_pauses(monkeypatch):
    monkeypatch.setattr("folkmoot_services.worker.peer._PAUSES", (0,) * 5)
