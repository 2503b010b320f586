"""The gRPC API, as `proto/folkmoot/v1/gateway.proto` has it."""

import contextlib
import logging
import socket
from collections.abc import AsyncIterator
from dataclasses import asdict
from typing import Any, TypeAlias

from google.protobuf.message import Message as Protobuf
from grpc import StatusCode, aio, ssl_server_credentials
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from folkmoot.host.task import Task
from folkmoot.project.tls import Tls
from folkmoot.project.tokens import Bearer
from folkmoot.v1 import gateway_pb2 as pb
from folkmoot.v1.gateway_pb2_grpc import add_GatewayServicer_to_server
from folkmoot.wire.content import MAX_BYTES, encode
from folkmoot.wire.errors import Code, FolkmootError
from folkmoot.wire.event import from_json, read_json

from .gateway import MAX_PAGE, PAGE, Gateway

log = logging.getLogger(__name__)

Context: TypeAlias = "aio.ServicerContext[Any, Any]"

_STATUS: dict[str, StatusCode] = {
    Code.MALFORMED: StatusCode.INVALID_ARGUMENT,
    Code.INVALID_INPUT: StatusCode.INVALID_ARGUMENT,
    Code.UNAUTHORIZED: StatusCode.UNAUTHENTICATED,
    Code.FORBIDDEN: StatusCode.PERMISSION_DENIED,
    Code.UNKNOWN_NAME: StatusCode.NOT_FOUND,
    Code.UNKNOWN_TASK: StatusCode.NOT_FOUND,
    Code.CONFLICT: StatusCode.ALREADY_EXISTS,
    Code.TOO_LARGE: StatusCode.RESOURCE_EXHAUSTED,
    Code.OVERLOADED: StatusCode.RESOURCE_EXHAUSTED,
    Code.UNREACHABLE: StatusCode.UNAVAILABLE,
}
_OPTIONS = (
    ("grpc.so_reuseport", 0),  # Or two projects could share a port, and each other's calls.
    ("grpc.max_receive_message_length", MAX_BYTES + 4096),
)
_SERVICE = pb.DESCRIPTOR.services_by_name["Gateway"].full_name
_MAX_CALLS = 4000
_MAX_DETAILS = 600
"""Details travel escaped in a trailer, and clients drop trailers past 8 KiB."""


@contextlib.asynccontextmanager
async def serve_grpc(
    gateway: Gateway, host: str, port: int, tls: Tls | None
) -> AsyncIterator[None]:
    """Listen for as long as the block runs."""
    server = aio.server(options=_OPTIONS, maximum_concurrent_rpcs=_MAX_CALLS)
    add_GatewayServicer_to_server(_Servicer(gateway), server)  # type: ignore[no-untyped-call]
    checks = health.aio.HealthServicer()
    await checks.set(_SERVICE, health_pb2.HealthCheckResponse.SERVING)
    health_pb2_grpc.add_HealthServicer_to_server(checks, server)
    reflection.enable_server_reflection([_SERVICE, health.SERVICE_NAME], server)
    try:
        socket.create_server((host, port)).close()  # gRPC would write its failure to stderr too.
        if tls:
            server.add_secure_port(f"{host}:{port}", ssl_server_credentials([(tls.key, tls.cert)]))
        else:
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
        async with self._call(request, context) as bearer:
            task = await self._gateway.submit(
                bearer,
                request.name,
                read_json(request.input_json.encode() or b"null", "input_json"),
                id=request.id,
                subject=request.subject,
                traceparent=_metadata(context, "traceparent"),
            )
            return _as_proto(task)

    async def Get(self, request: pb.GetRequest, context: Context) -> pb.Task:
        async with self._call(request, context) as bearer:
            return _as_proto(await self._gateway.get(bearer, request.task, request.wait_seconds))

    async def List(self, request: pb.ListRequest, context: Context) -> pb.ListResponse:
        async with self._call(request, context) as bearer:
            limit = min(request.limit or PAGE, MAX_PAGE)
            page = await self._gateway.list(bearer, request.after, limit, request.state)
            return pb.ListResponse(tasks=map(_as_proto, page.tasks), next=page.next)

    async def Watch(self, request: pb.WatchRequest, context: Context) -> None:
        async with self._call(request, context) as bearer:
            async for change in self._gateway.watch(bearer, request.task, request.after):
                task = _as_proto(change.task) if change.task else None
                await context.write(pb.Change(cursor=change.cursor, task=task))

    async def Cancel(self, request: pb.CancelRequest, context: Context) -> pb.Task:
        async with self._call(request, context) as bearer:
            return _as_proto(await self._gateway.cancel(bearer, request.task))

    async def Approve(self, request: pb.ApproveRequest, context: Context) -> pb.Task:
        async with self._call(request, context) as bearer:
            if not request.HasField("yes"):
                raise FolkmootError(Code.MALFORMED, "yes: say true or false")
            said = request.yes, request.step, request.note
            return _as_proto(await self._gateway.approve(bearer, request.task, *said))

    async def Publish(self, request: pb.PublishRequest, context: Context) -> pb.Receipt:
        async with self._call(request, context) as bearer:
            event = from_json(read_json(request.event_json.encode(), "event_json"))
            receipt = await self._gateway.publish(bearer, event, _metadata(context, "traceparent"))
            return pb.Receipt(**asdict(receipt))

    @contextlib.asynccontextmanager
    async def _call(self, request: Protobuf, context: Context) -> AsyncIterator[Bearer]:
        """Admit the caller, and turn an error into a status."""
        try:
            bearer = self._gateway.authenticate(_metadata(context, "authorization"))
            with self._gateway.limits.holding(bearer.name, request.ByteSize()):
                yield bearer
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
        name=task.name,
        state=task.state,
        input_json=encode(task.input).decode(),
        output_json=encode(task.output).decode() if task.state == "done" else "",
        error=str(task.error) if task.error else "",
        code=task.error.code if task.error else "",
        approvals=[
            pb.Approval(step=w.step, about_json=encode(w.about).decode()) for w in task.waits
        ],
    )
