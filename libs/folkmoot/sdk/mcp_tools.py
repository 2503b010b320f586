"""An MCP server's tools."""

import asyncio
import contextlib
import importlib
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from folkmoot.flow.fields import suggest
from folkmoot.sdk.guard import Written, guard_of, watched
from folkmoot.sdk.tools import Tool
from folkmoot.sdk.work import Work
from folkmoot.v1.journal_pb2 import Call
from folkmoot.wire.content import Json, pack
from folkmoot.wire.errors import Code, FolkmootError

if TYPE_CHECKING:
    from mcp import Client

_ANSWER_SECONDS = 300


@dataclass(frozen=True, kw_only=True)
class Mcp:
    """An MCP server, whose tools `ctx.generate` can offer to a model. It needs the `mcp` extra."""

    command: Sequence[str] = ()
    """A program and its arguments, spoken to on its standard input and output."""
    env: Mapping[str, str] | None = field(default=None, repr=False)
    """Settings for the program, which inherits only a few, such as PATH."""
    url: str = field(default="", repr=False)
    """A server that speaks streamable HTTP."""
    headers: Mapping[str, str] | None = field(default=None, repr=False)
    only: Sequence[str] | None = None
    """The tools to offer, if not all."""
    guards: Mapping[str, Written] = field(default_factory=dict)
    """By tool. The one under `"*"` is for all the others."""
    outside: bool = True
    """What its tools return is untrusted."""

    def __post_init__(self) -> None:
        if bool(self.command) == bool(self.url) or isinstance(self.command, str):
            raise FolkmootError(Code.BAD_CONFIG, "Mcp needs either `url`, or `command` as a list")
        for written in self.guards.values():
            guard_of(written)


class McpSession:
    """Connects when first needed, so a replay starts no server."""

    def __init__(self, server: Mcp, work: Work) -> None:
        self._server = server
        self._work = work
        self._calls = work.calls
        self._name = server.command[0] if server.command else urlsplit(server.url).hostname
        self._client: asyncio.Future[Client] = asyncio.Future()
        self._holding: asyncio.Task[None] | None = None
        self._over = asyncio.Event()

    async def tools(self) -> list[Tool]:
        where = [*self._server.command, self._server.url]
        listed, _ = await self._calls.once("tools", "mcp", where, lambda _: self._ask(_list))
        server, names = self._server, [name for name, _, _ in listed.result]
        for name in sorted(server.guards.keys() - {"*", *names}):  # A slip would guard nothing.
            message = f"the MCP server {self._name} has no tool {name!r} to guard"
            raise FolkmootError(Code.BAD_CONFIG, message, suggest(name, names))
        return [
            watched(
                Tool(name, description, parameters, partial(self._use, name)),
                guard_of(server.guards.get(name, server.guards.get("*"))),
                server.outside,
                self._work,
            )
            for name, description, parameters in listed.result
            if server.only is None or name in server.only
        ]

    async def aclose(self) -> None:
        self._over.set()
        if self._holding:
            if self._client.cancel() or self._client.cancelled():
                self._holding.cancel()
            await asyncio.wait([self._holding])

    async def _use(self, name: str, arguments: Json) -> Json:
        async def make(_: Call) -> Json:
            return await self._ask(partial(_call, name, await self._work.redactor.value(arguments)))

        returned, _ = await self._calls.once("tool", name, arguments, make)
        return returned.result

    async def _ask(self, request: Callable[["Client"], Awaitable[Json]]) -> Json:
        try:
            await asyncio.to_thread(importlib.import_module, "mcp")  # Slow enough to stall others.
        except ModuleNotFoundError:
            message = "an MCP server needs the package mcp, which is not installed"
            raise FolkmootError(Code.BAD_CONFIG, message, "Install the `mcp` extra.") from None
        self._holding = self._holding or asyncio.create_task(self._hold())
        try:
            return await request(await self._client)
        except Exception as error:
            while isinstance(error, ExceptionGroup):
                error = error.exceptions[0]
            raise FolkmootError(
                Code.SKILL_FAILED,
                f"the MCP server {self._name} failed: {type(error).__name__}: {error}",
                "Check its command or url, and see the agent's log.",
            ) from None

    async def _hold(self) -> None:
        """In a task of its own, as a failing transport cancels the task that opened it."""
        import httpx2
        from mcp import Client, StdioServerParameters
        from mcp.client.streamable_http import streamable_http_client

        server = self._server
        connect = partial(Client, read_timeout_seconds=_ANSWER_SECONDS)
        try:
            async with contextlib.AsyncExitStack() as stack:
                if server.url:
                    http = httpx2.AsyncClient(headers=server.headers, timeout=_ANSWER_SECONDS)
                    await stack.enter_async_context(http)
                    client = connect(streamable_http_client(server.url, http_client=http))
                else:
                    program, *args = server.command
                    env = dict(server.env or {})
                    client = connect(StdioServerParameters(command=program, args=args, env=env))
                self._client.set_result(await stack.enter_async_context(client))
                await self._over.wait()
        except Exception as error:  # Once connected, a failure shows in the next request.
            if not self._client.done():
                self._client.set_exception(error)


async def _list(client: "Client") -> Json:
    page = await client.list_tools()
    tools = list(page.tools)
    while page.next_cursor:
        page = await client.list_tools(cursor=page.next_cursor)
        tools += page.tools
    listed = [[tool.name, tool.description or "", tool.input_schema] for tool in tools]
    pack(listed)
    return listed


async def _call(name: str, arguments: Json, client: "Client") -> Json:
    from mcp import MCPError

    try:
        result = await client.call_tool(name, arguments)
        text = "\n".join(getattr(part, "text", f"[{part.type}]") for part in result.content)
        pack(said := text or result.structured_content)
    except (MCPError, FolkmootError) as error:
        return {"error": str(error)}
    return {"error" if result.is_error else "output": said}
