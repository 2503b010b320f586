"""Takes spans from other programs, by OTLP, and puts them on the bus beside the Hosts' own."""

import asyncio
import contextlib
import hmac
import os
from collections.abc import AsyncIterator, Callable
from typing import TypeAlias

from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse
from opentelemetry.proto.trace.v1.trace_pb2 import TracesData

from folkmoot.bus.connection import Bus
from folkmoot.host.process import Process
from folkmoot.project.otlp import GRPC, HTTP, TOKEN, otlp_host, otlp_ports
from folkmoot.project.tls import own_tls
from folkmoot.telemetry.outside import without_content
from folkmoot.wire import subjects
from folkmoot.wire.errors import Code, FolkmootError

MAX_REQUEST_BYTES = 8 * 1024 * 1024
"""As sent, and again once decompressed."""

_MAX_KEPT_BYTES = 6 * 1024 * 1024
"""What is kept of a request must fit one message on the bus."""
_STORE_SECONDS = 5

Read: TypeAlias = Callable[[], TracesData]


class Receiver:
    """What HTTP and gRPC share."""

    def __init__(self, bus: Bus, token: str) -> None:
        self._bus = bus
        self._token = os.fsencode(token)
        self._reading = asyncio.Lock()  # One at a time, so that the record's intake keeps its pace.

    def admit(self, authorization: str) -> None:
        scheme, _, token = authorization.encode(errors="replace").partition(b" ")
        known = scheme.lower() == b"bearer" and hmac.compare_digest(token.strip(), self._token)
        if self._token and not known:
            remedy = f"Send the value of {TOKEN} as a bearer token."
            raise FolkmootError(Code.UNAUTHORIZED, "the token is missing or wrong", remedy)

    async def export(self, read: Read) -> ExportTraceServiceResponse:
        """Returns once the spans are stored."""
        async with self._reading:
            stripped = await asyncio.to_thread(lambda: without_content(read()))
        if len(data := stripped.traces.SerializeToString()) > _MAX_KEPT_BYTES:
            raise too_large(_MAX_KEPT_BYTES)
        if data:
            try:
                async with asyncio.timeout(_STORE_SECONDS):
                    await self._bus.store(subjects.spans(subjects.AUDITOR), data)
            except (TimeoutError, FolkmootError):
                raise FolkmootError(Code.UNREACHABLE, "the bus takes no spans now") from None
        response = ExportTraceServiceResponse()
        if stripped.rejected:
            response.partial_success.rejected_spans = stripped.rejected
            response.partial_success.error_message = "a span needs a valid trace id and span id"
        return response


def too_large(limit: int = MAX_REQUEST_BYTES) -> FolkmootError:
    message = f"the spans are over {limit >> 20} MiB"
    return FolkmootError(Code.TOO_LARGE, message, "Export smaller batches.")


@contextlib.asynccontextmanager
async def receiving(process: Process, bus: Bus) -> AsyncIterator[None]:
    """Listen for as long as the block runs, on each port that there is. A Sandbox has none."""
    ports = otlp_ports(process.project) if process.alone else {}
    host, receiver = otlp_host(process.project), Receiver(bus, os.environ.get(TOKEN, ""))
    tls = own_tls(process.project, subjects.AUDITOR) if ports else None
    async with contextlib.AsyncExitStack() as servers:
        if HTTP in ports:
            from .otlp_http import serve_otlp_http

            await servers.enter_async_context(serve_otlp_http(receiver, host, ports[HTTP], tls))
        if GRPC in ports:
            from .otlp_grpc import serve_otlp_grpc

            await servers.enter_async_context(serve_otlp_grpc(receiver, host, ports[GRPC], tls))
        yield
