"""The gRPC API, as `proto/folkmoot/v1/gateway.proto` has it."""

import contextlib
import logging
import socket
from collections.abc import AsyncIterator
from typing import Any, TypeAlias

from grpc import StatusCode, aio

from folkmoot.host.task import Task
from folkmoot.v1 import gateway_pb2 as pb
from folkmoot.v1.gateway_pb2_grpc import add_GatewayServicer_to_server
from folkmoot.wire.content import MAX_BYTES, encode
from folkmoot.wire.errors import Code, FolkmootError

from .events import read_json
from .gateway import Gateway

log = logging.getLogger(__name__)

Context: TypeAlias = "aio.ServicerContext[Any, pb.Task]"

_STATUS: dict[str, StatusCode] = {
    Code.MALFORMED: StatusCode.INVALID_ARGUMENT,
    Code.INVALID_INPUT: StatusCode.INVALID_ARGUMENT,
    Code.UNAUTHORIZED: StatusCode.UNAUTHENTICATED,
    Code.UNKNOWN_NAME: StatusCode.NOT_FOUND,
    Code.UNKNOWN_TASK: StatusCode.NOT_FOUND,
    Code.CONFLICT: StatusCode.ALREADY_EXISTS,
    Code.TOO_LARGE: StatusCode.RESOURCE_EXHAUSTED,
    Code.UNREACHABLE: StatusCode.UNAVAILABLE,
}
_OPTIONS = (
    ("grpc.so_reuseport", 0),  # Or two projects could share a port, and each other's calls.
    ("grpc.max_receive_message_length", MAX_BYTES + 4096),
)
_MAX_DETAILS = 600
"""Details travel escaped in a trailer, and clients drop trailers past 8 KiB."""


@contextlib.asynccontextmanager
async def serve_grpc(gateway: Gateway, host: str, port: int) -> AsyncIterator[None]:
    """Listen for as long as the block runs."""
    server = aio.server(options=_OPTIONS)
    add_GatewayServicer_to_server(_Servicer(gateway), server)  # type: ignore[no-untyped-call]
    try:
        socket.create_server((host, port)).close()  # gRPC would write its failure to stderr too.
        server.add_insecure_port(f"{host}:{port}")
    except (OSError, RuntimeError):
        raise FolkmootError(
            Code.BAD_CONFIG,
            f"cannot listen on {host}:{port} for gRPC",
            "Stop what uses the port, or choose another.",
        ) from None
    await server.start()
    try:
        yield
    finally:
        await server.stop(grace=1)


class _Servicer:
    def __init__(self, gateway: Gateway) -> None:
        self._gateway = gateway

    async def Submit(self, request: pb.SubmitRequest, context: Context) -> pb.Task:
        async with self._call(context) as caller:
            input = read_json(request.input_json.encode(), "input_json")
            traceparent = _metadata(context, "traceparent")
            task = await self._gateway.submit(caller, request.name, input, request.id, traceparent)
            return _as_proto(task)

    async def Get(self, request: pb.GetRequest, context: Context) -> pb.Task:
        async with self._call(context) as caller:
            return _as_proto(await self._gateway.get(caller, request.task, request.wait_seconds))

    @contextlib.asynccontextmanager
    async def _call(self, context: Context) -> AsyncIterator[str]:
        """Give the caller's name, and turn an error into a status."""
        try:
            yield self._gateway.authenticate(_metadata(context, "authorization"))
        except Exception as error:
            if isinstance(error, FolkmootError) and error.code in _STATUS:
                status, code, details = _STATUS[error.code], error.code, str(error)
            else:
                log.exception("a gRPC call failed")
                status, code = StatusCode.INTERNAL, Code.INTERNAL
                details = "the gateway failed; its log says why"
            await context.abort(status, details[:_MAX_DETAILS], (("folkmoot-code", str(code)),))


def _metadata(context: Context, key: str) -> str:
    return str(dict(context.invocation_metadata() or ()).get(key, ""))


def _as_proto(task: Task) -> pb.Task:
    return pb.Task(
        task=task.id,
        state=task.state,
        input_json=encode(task.input).decode(),
        output_json=encode(task.output).decode() if task.state == "done" else "",
        error=str(task.error) if task.error else "",
        code=task.error.code if task.error else "",
    )
