"""Flows as MCP tools, over streamable HTTP. No session is kept: each request has its own server."""

import asyncio
from importlib.metadata import version
from typing import Any

from fastapi import Request, Response
from mcp import MCPError, types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from pydantic import BaseModel, ValidationError
from starlette.types import Message

from folkmoot.flow.fields import suggest
from folkmoot.flow.schema import require
from folkmoot.host.task import Task
from folkmoot.project.tokens import RUN, Bearer
from folkmoot.wire.content import Json, encode, unpack
from folkmoot.wire.envelope import error_as_json
from folkmoot.wire.errors import Code, FolkmootError
from folkmoot.wire.parts import JSON

from .gateway import MAX_WAIT_SECONDS, Gateway
from .mcp_tools import CANCEL, GET, input_from, tools_for

_VERSION = version("folkmoot")
_PARAMS: dict[str, type[BaseModel]] = {
    "initialize": types.InitializeRequestParams,
    "tools/list": types.PaginatedRequestParams,
    "tools/call": types.CallToolRequestParams,
}
_WAIT_SECONDS = 25
"""Less than clients wait by default."""


async def call(gateway: Gateway, request: Request) -> Response:
    request["bearer"].require(RUN)
    if refusal := _screen(body := await request.body()):
        return refusal
    tools = _Tools(gateway, request)
    server = Server("folkmoot", version=_VERSION, on_list_tools=tools.list, on_call_tool=tools.call)
    sessions = StreamableHTTPSessionManager(server, json_response=True, stateless=True)
    response = Response()

    async def receive() -> Message:
        return {"type": "http.request", "body": body}

    async def send(message: Message) -> None:
        response.status_code = message.get("status", response.status_code)
        response.raw_headers = message.get("headers", response.raw_headers)
        response.body = bytes(response.body) + message.get("body", b"")

    async with sessions.run():
        await sessions.handle_request(request.scope, receive, send)
    return response


def _screen(body: bytes) -> Response | None:
    """Holds a request to our limits, and names the field at fault, which the SDK does not."""
    try:
        asked = unpack(body)
    except FolkmootError as error:
        return _refusal(None, types.PARSE_ERROR, error.message)
    match asked:
        case {"id": str() | int() as id, "method": str(method)} if method in _PARAMS:
            try:
                _PARAMS[method].model_validate(asked.get("params") or {})
            except ValidationError as error:
                fault = error.errors()[0]
                field = ".".join(map(str, ("params", *fault["loc"])))[:200]
                return _refusal(id, types.INVALID_PARAMS, f"{field}: {fault['msg']}")
    return None


def _refusal(id: Json, code: int, message: str) -> Response:
    reply = {"jsonrpc": "2.0", "id": id, "error": {"code": code, "message": message}}
    return Response(encode(reply), 400 if id is None else 200, media_type=JSON)


class _Tools:
    def __init__(self, gateway: Gateway, request: Request) -> None:
        self._gateway = gateway
        self._bearer: Bearer = request["bearer"]
        self._traceparent = request.headers.get("traceparent", "")
        self._wait = _seconds(request.query_params.get("wait", str(_WAIT_SECONDS)))
        self._flows = gateway.flows(self._bearer)
        self._tools = tools_for(self._flows)

    async def list(self, context: ServerRequestContext[Any], _: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[*self._tools.values()])

    async def call(
        self, context: ServerRequestContext[Any], params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        """Whatever a model could put right is the tool's error, and not the protocol's."""
        if (name := params.name) not in self._tools:
            what = f"name: there is no tool {name[:100]!r}. {suggest(name[:100], self._tools)}"
            raise MCPError(types.INVALID_PARAMS, what)
        try:
            task = await self._begin(name, params.arguments or {}, params.meta or {})
            if not (task.ended or task.waits):
                task = await self._gateway.get(self._bearer, task.id, self._wait)
        except FolkmootError as error:
            text = types.TextContent(text=f"{error.code}: {error}")
            return types.CallToolResult(content=[text], is_error=True)
        return _result(task, is_error=bool(task.error) and name != CANCEL)

    async def _begin(self, name: str, arguments: Json, meta: Json) -> Task:
        require(arguments, self._tools[name].input_schema, Code.INVALID_INPUT, "the input")
        if name == GET:
            return await self._gateway.get(self._bearer, arguments["task"])
        if name == CANCEL:
            return await self._gateway.cancel(self._bearer, arguments["task"])
        storing = self._gateway.submit(
            self._bearer,
            name,
            input_from(arguments, self._flows[name]),
            id=str(meta.get("idempotencyKey") or ""),
            traceparent=str(meta.get("traceparent") or self._traceparent),
        )
        return await asyncio.shield(storing)  # A caller who hangs up must not leave half a task.


def _result(task: Task, *, is_error: bool) -> types.CallToolResult:
    told = {"task": task.id, "state": task.state}
    if task.state == "done":
        told["output"] = task.output
    if task.error:
        told["error"] = error_as_json(task.error)
    texts = [encode(told).decode()]
    if not task.ended:
        texts.append(f"The task goes on. Do not start it again: call {GET} for its result.")
    content: list[types.ContentBlock] = [types.TextContent(text=text) for text in texts]
    return types.CallToolResult(content=content, structured_content=told, is_error=is_error)


def _seconds(wait: str) -> int:
    if not (
        wait.isascii() and wait.isdecimal() and len(wait) < 4 and int(wait) <= MAX_WAIT_SECONDS
    ):
        raise FolkmootError(Code.MALFORMED, f"wait: it is 0 to {MAX_WAIT_SECONDS} whole seconds")
    return int(wait)
