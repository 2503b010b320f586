"""The user's own collector, reached as OpenTelemetry's settings say. Each call blocks."""

import contextlib
import logging
import os
import re
from collections.abc import Callable, Iterator
from typing import TypeAlias
from urllib.parse import unquote, urlsplit

from folkmoot.wire.errors import Code, FolkmootError

log = logging.getLogger(__name__)

Send: TypeAlias = Callable[[bytes], bool]
"""False if it is worth trying again."""

_SETTING = "OTEL_EXPORTER_OTLP"
_HEADER = re.compile(r"[a-z0-9_.-]+=[ -~]*")
_SECONDS = 10
_PASSING_HTTP = (429, 502, 503, 504)
_PASSING_GRPC = ("ABORTED", "CANCELLED", "DEADLINE_EXCEEDED", "UNAVAILABLE")
_EXPORT = "/opentelemetry.proto.collector.trace.v1.TraceService/Export"


def collector_at(endpoint: str) -> contextlib.AbstractContextManager[Send]:
    if not endpoint.startswith(("http://", "https://")):
        raise FolkmootError(Code.BAD_CONFIG, f"{_SETTING}_ENDPOINT is not an http(s) URL")
    by_grpc = os.environ.get(f"{_SETTING}_PROTOCOL", "").strip().lower() == "grpc"
    return (_grpc if by_grpc else _http)(endpoint, _headers())


def _headers() -> dict[str, str]:
    pairs = (each.partition("=") for each in os.environ.get(f"{_SETTING}_HEADERS", "").split(","))
    headers = {name.strip().lower(): unquote(v).strip() for name, _, v in pairs if name.strip()}
    if not all(_HEADER.fullmatch(f"{name}={value}") for name, value in headers.items()):
        # A client's own error would quote the value, which is a secret.
        message = f"{_SETTING}_HEADERS is not name=value,name=value in printable ASCII"
        raise FolkmootError(Code.BAD_CONFIG, message)
    return headers


@contextlib.contextmanager
def _http(endpoint: str, headers: dict[str, str]) -> Iterator[Send]:
    """Redirects are not followed, as they would take the headers to another host."""
    import httpx2

    def send(spans: bytes) -> bool:
        try:
            answer = client.post(f"{endpoint.rstrip('/')}/v1/traces", content=spans)
        except httpx2.HTTPError as error:
            log.warning("the collector cannot be reached: %s", error)
            return False
        if not answer.is_success:
            log.warning("the collector answered %d", answer.status_code)
        return answer.status_code not in _PASSING_HTTP

    headers = {**headers, "content-type": "application/x-protobuf"}
    with httpx2.Client(headers=headers, timeout=_SECONDS) as client:
        yield send


@contextlib.contextmanager
def _grpc(endpoint: str, headers: dict[str, str]) -> Iterator[Send]:
    import grpc

    def send(spans: bytes) -> bool:
        export: grpc.UnaryUnaryMultiCallable[bytes, bytes] = channel.unary_unary(_EXPORT)
        try:
            export(spans, _SECONDS, tuple(headers.items()))
        except grpc.RpcError as error:
            log.warning("the export to the collector ended with %s", error.code().name)
            return error.code().name not in _PASSING_GRPC
        return True

    url = urlsplit(endpoint)
    with (
        grpc.secure_channel(url.netloc, grpc.ssl_channel_credentials())
        if url.scheme == "https"
        else grpc.insecure_channel(url.netloc)
    ) as channel:
        yield send
