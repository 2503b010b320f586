"""OTLP over HTTP, in protobuf or JSON."""

import codecs
import contextlib
import gzip
import io
import zlib

import orjson
from google.protobuf.json_format import MessageToJson
from google.protobuf.message import Message
from opentelemetry.proto.trace.v1.trace_pb2 import Status, TracesData
from starlette.applications import Starlette
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Route

from folkmoot.audit.otlp_json import traces_from_json, traces_from_protobuf
from folkmoot.host.webserver import serve_http
from folkmoot.project.tls import Tls
from folkmoot.wire.errors import Code, FolkmootError

from .receiver import MAX_REQUEST_BYTES, Receiver, too_large

_PROTOBUF, _JSON = "application/x-protobuf", "application/json"
_MOST_OBJECTS = 300_000
"""Reading JSON costs by the object, and an empty one takes two bytes."""
_STATUS: dict[str, int] = {
    Code.MALFORMED: 400,
    Code.UNAUTHORIZED: 401,
    Code.FORBIDDEN: 403,
    Code.TOO_LARGE: 413,
    Code.NOT_UNDERSTOOD: 415,
    Code.UNREACHABLE: 503,
}


def serve_otlp_http(
    receiver: Receiver, host: str, port: int, tls: Tls | None = None
) -> contextlib.AbstractAsyncContextManager[None]:
    async def export(request: Request) -> Response:
        media = request.headers.get("content-type", "").partition(";")[0].strip().lower()
        coding = request.headers.get("content-encoding", "").strip().lower()
        answer: Message
        try:
            receiver.admit(request.headers.get("authorization", ""))
            _check(request, media, coding)
            body = await _body(request)
            status, answer = 200, await receiver.export(lambda: _read(body, media, coding))
        except FolkmootError as error:
            # OTLP asks for a google.rpc.Status, whose `message` is the same field as a span's.
            status, answer = _STATUS[error.code], Status(message=str(error))
        if media == _PROTOBUF:
            return Response(answer.SerializeToString(), status, media_type=_PROTOBUF)
        return Response(MessageToJson(answer, indent=None), status, media_type=_JSON)

    app = Starlette(routes=[Route("/v1/traces", export, methods=["POST"])])
    return serve_http(app, host, port, tls.context if tls else None)


def _check(request: Request, media: str, coding: str) -> None:
    if "origin" in request.headers:  # Any web page can reach loopback, through a name of its own.
        raise FolkmootError(Code.FORBIDDEN, "spans are not taken from web pages")
    if media not in (_PROTOBUF, _JSON):
        raise FolkmootError(Code.NOT_UNDERSTOOD, f"Content-Type must be {_PROTOBUF} or {_JSON}")
    if coding not in ("", "identity", "gzip"):
        raise FolkmootError(Code.NOT_UNDERSTOOD, "Content-Encoding must be gzip, or left out")


async def _body(request: Request) -> bytes:
    body = bytearray()
    try:
        async for chunk in request.stream():
            body += chunk
            if len(body) > MAX_REQUEST_BYTES:
                raise too_large()
    except ClientDisconnect:
        raise FolkmootError(Code.MALFORMED, "the body was cut off") from None
    return bytes(body)


def _read(body: bytes, media: str, coding: str) -> TracesData:
    if coding == "gzip":
        try:
            body = gzip.GzipFile(fileobj=io.BytesIO(body)).read(MAX_REQUEST_BYTES + 1)
        except (OSError, EOFError, zlib.error):
            raise FolkmootError(Code.MALFORMED, "the body is not whole gzip") from None
        if len(body) > MAX_REQUEST_BYTES:
            raise too_large()
    if media == _PROTOBUF:
        return traces_from_protobuf(body)
    if body.count(b"{") > _MOST_OBJECTS:
        message = f"the body has over {_MOST_OBJECTS:,} objects"
        raise FolkmootError(Code.TOO_LARGE, message, "Export smaller batches.")
    try:
        return traces_from_json(orjson.loads(body.removeprefix(codecs.BOM_UTF8)))
    except orjson.JSONDecodeError as error:
        message = f"the body is not JSON in UTF-8, at line {error.lineno}, column {error.colno}"
        raise FolkmootError(Code.MALFORMED, message) from None
