"""OTLP over gRPC, which undoes gzip and holds a request to its limit by itself."""

import contextlib
from collections.abc import AsyncIterator

import grpc
from grpc import StatusCode, aio

from folkmoot.audit.otlp_json import traces_from_protobuf
from folkmoot.project.tls import Tls
from folkmoot.wire.errors import Code, FolkmootError

from .receiver import MAX_REQUEST_BYTES, Receiver

_SERVICE = "opentelemetry.proto.collector.trace.v1.TraceService"
_STATUS: dict[str, StatusCode] = {
    Code.MALFORMED: StatusCode.INVALID_ARGUMENT,
    Code.UNAUTHORIZED: StatusCode.UNAUTHENTICATED,
    Code.TOO_LARGE: StatusCode.RESOURCE_EXHAUSTED,
    Code.UNREACHABLE: StatusCode.UNAVAILABLE,
}
_OPTIONS = (("grpc.so_reuseport", 0), ("grpc.max_receive_message_length", MAX_REQUEST_BYTES))


@contextlib.asynccontextmanager
async def serve_otlp_grpc(
    receiver: Receiver, host: str, port: int, tls: Tls | None = None
) -> AsyncIterator[None]:
    async def export(body: bytes, context: "aio.ServicerContext[bytes, bytes]") -> bytes:
        try:
            receiver.admit(str(dict(context.invocation_metadata() or ()).get("authorization", "")))
            return (await receiver.export(lambda: traces_from_protobuf(body))).SerializeToString()
        except FolkmootError as error:
            await context.abort(_STATUS[error.code], str(error))

    method: grpc.RpcMethodHandler[bytes, bytes] = grpc.unary_unary_rpc_method_handler(export)
    handler = grpc.method_handlers_generic_handler(_SERVICE, {"Export": method})
    server = aio.server(handlers=[handler], options=_OPTIONS)
    try:
        if tls:
            pair = grpc.ssl_server_credentials([(tls.key, tls.cert)])
            server.add_secure_port(f"{host}:{port}", pair)
        else:
            server.add_insecure_port(f"{host}:{port}")
    except RuntimeError:
        message = f"cannot listen on {host}:{port} for OTLP over gRPC"
        raise FolkmootError(Code.BAD_CONFIG, message, "Free the port, or choose another.") from None
    await server.start()
    try:
        yield
    finally:
        await server.stop(grace=1)
