"""Single calls to a remote A2A 1.0 agent, over JSON-RPC."""

from collections.abc import Awaitable, Callable
from typing import TypeVar

import httpx2
from a2a.client import A2ACardResolver, ClientCallContext
from a2a.client.transports.jsonrpc import JsonRpcTransport
from a2a.types import a2a_pb2 as pb
from a2a.utils.errors import (
    JSON_RPC_ERROR_CODE_MAP,
    A2AError,
    ContentTypeNotSupportedError,
    InternalError,
    InvalidParamsError,
)
from google.protobuf.json_format import ParseError

from folkmoot.wire.content import MAX_BYTES
from folkmoot.wire.errors import Code, FolkmootError

from .peer import Later, Peer, unreached

T = TypeVar("T")

_READ_SECONDS = 30
_SEND_SECONDS = 600
"""An agent that answers with a message, and makes no task, does all its work in that call."""
_NOT_TAKEN = (429, 503)
_PASSING = (408, 429, 500, 502, 503, 504)


class Unsure(Exception):
    """A message may or may not have been taken."""


class Line:
    def __init__(self, url: str, token: str) -> None:
        # A task may hold its input too, and JSON in a text part grows by its escapes.
        self.peer = Peer(url, token, 4 * MAX_BYTES)
        self.peer.http.headers["A2A-Version"] = "1.0"
        self._transport: JsonRpcTransport | None = None
        self._tenant = ""

    async def connect(self) -> JsonRpcTransport:
        """The card gives the path. Its host is not used, or it could send the token elsewhere."""
        if self._transport is None:
            resolver = A2ACardResolver(self.peer.http, self.peer.url)
            card = await self._read(
                lambda: resolver.get_agent_card(None, {"timeout": _READ_SECONDS})
            )
            for each in card.supported_interfaces:
                if each.protocol_binding == "JSONRPC" and each.protocol_version.startswith("1."):
                    url = self._at_our_host(each.url)
                    self._transport = JsonRpcTransport(self.peer.http, card, url, True)
                    self._tenant = each.tenant
                    break
            else:
                raise self.peer.fault(Code.SKILL_FAILED, "does not offer A2A 1.0 over JSON-RPC")
        return self._transport

    async def send(self, message: pb.Message, traceparent: str) -> pb.SendMessageResponse:
        """It is tried again only while it is certain that the agent has not taken it."""
        transport = await self.connect()
        request = pb.SendMessageRequest(tenant=self._tenant, message=message)
        request.configuration.return_immediately = True
        request.configuration.history_length = 0
        headers = {"traceparent": traceparent}
        context = ClientCallContext(service_parameters=headers, timeout=_SEND_SECONDS)

        async def attempt() -> pb.SendMessageResponse:
            try:
                return await transport.send_message(request, context=context)
            except (A2AError, ParseError, FolkmootError, ValueError, TypeError) as error:
                cause, status = error.__cause__, _status(error)
                if status in _NOT_TAKEN or isinstance(
                    cause, httpx2.ConnectError | httpx2.ConnectTimeout
                ):
                    raise _later(error) from None
                if 400 <= status < 500 or _is_refusal(error):
                    raise self._fault(error) from None
                raise Unsure(str(self._fault(error))) from None

        return await self.peer.insist(attempt)

    async def get(self, task: str) -> pb.Task:
        transport = await self.connect()
        request = pb.GetTaskRequest(tenant=self._tenant, id=task, history_length=0)
        return await self._read(lambda: transport.get_task(request, context=_briefly()))

    async def find(self, context: str) -> str | None:
        """The task that a message with this context began, if the agent lists one."""
        transport = await self.connect()
        request = pb.ListTasksRequest(tenant=self._tenant, context_id=context, history_length=0)
        page = await self._read(lambda: transport.list_tasks(request, context=_briefly()))
        return next((task.id for task in page.tasks if task.context_id == context), None)

    async def cancel(self, task: str) -> None:
        transport = await self.connect()
        request = pb.CancelTaskRequest(tenant=self._tenant, id=task)
        await self._read(lambda: transport.cancel_task(request, context=_briefly()))

    async def _read(self, request: Callable[[], Awaitable[T]]) -> T:
        """A call that is harmless to repeat."""

        async def attempt() -> T:
            try:
                return await request()
            except (A2AError, ParseError, ValueError, TypeError) as error:
                broke = isinstance(error.__cause__, httpx2.RequestError)
                if broke or _status(error) in _PASSING or isinstance(error, InternalError):
                    raise _later(error) from None
                raise self._fault(error) from None

        return await self.peer.insist(attempt)

    def _at_our_host(self, url: str) -> str:
        try:
            path = httpx2.URL(url).raw_path
            return str(httpx2.URL(self.peer.url).copy_with(raw_path=path))
        except httpx2.InvalidURL:
            raise self.peer.fault(Code.SKILL_FAILED, "has a card whose URL is no URL") from None

    def _fault(self, error: Exception) -> FolkmootError:
        if isinstance(error, FolkmootError):
            return error
        if isinstance(error, InvalidParamsError | ContentTypeNotSupportedError):
            return self.peer.fault(Code.INVALID_INPUT, f"refused the input: {error}")
        if (status := _status(error)) in (401, 403):
            what, remedy = f"answered HTTP {status}", "Check the agent's `token`."
        elif status == 404:
            what, remedy = "answered HTTP 404", "Its card is at /.well-known/agent-card.json below."
        else:
            what, remedy = f"answered HTTP {status}" if status else f"failed: {error}", ""
        return self.peer.fault(Code.SKILL_FAILED, what, remedy)


def _briefly() -> ClientCallContext:
    return ClientCallContext(timeout=_READ_SECONDS)


def _status(error: Exception) -> int:
    cause = error.__cause__
    return cause.response.status_code if isinstance(cause, httpx2.HTTPStatusError) else 0


def _is_refusal(error: Exception) -> bool:
    return type(error) in JSON_RPC_ERROR_CODE_MAP and not isinstance(error, InternalError)


def _later(error: Exception) -> Later:
    if isinstance(cause := error.__cause__, httpx2.HTTPStatusError):
        what = f"answered HTTP {cause.response.status_code}"
        return Later(what, cause.response.headers.get("retry-after", ""))
    return unreached(cause) if cause else Later(f"failed: {error}")
