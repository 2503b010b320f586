"""The auditor's OTLP servers, on real sockets, with a list in place of the bus."""

import gzip
import json
from types import SimpleNamespace

import grpc
import httpx2
import pytest
from google.protobuf.json_format import MessageToDict
from hypothesis import given, settings
from hypothesis import strategies as st
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse
from opentelemetry.proto.collector.trace.v1.trace_service_pb2_grpc import TraceServiceStub
from opentelemetry.proto.trace.v1.trace_pb2 import Span, Status, TracesData
from stack import own_ports

from folkmoot.project.folder import Project
from folkmoot.project.otlp import otlp_host
from folkmoot.telemetry.outside import MAX_SPANS, without_content
from folkmoot.telemetry.spans import SCOPE, describe
from folkmoot.wire.errors import Code, FolkmootError
from folkmoot_services.auditor.collector import collector_at
from folkmoot_services.auditor.receiver import MAX_REQUEST_BYTES, receiving

SECRET = "my card is 4111"
PROTOBUF, JSON = {"content-type": "application/x-protobuf"}, {"content-type": "application/json"}
GZIP = {"content-encoding": "gzip"}


def traces(*spans, scope="a.library"):
    data = TracesData()
    group = data.resource_spans.add()
    describe(group.resource, {"service.name": "shop", "process.command_line": SECRET})
    group.scope_spans.add(spans=spans or [chat()]).scope.name = scope
    return data


def chat(**fields):
    span = Span(**{"trace_id": b"t" * 16, "span_id": b"s" * 8, "name": "chat small", **fields})
    describe(span, {"gen_ai.usage.input_tokens": 7, "gen_ai.input.messages": SECRET})
    return span


def as_json(data):
    document = MessageToDict(data, use_integers_for_enums=True)
    for span in document["resourceSpans"][0]["scopeSpans"][0]["spans"]:
        span.update(traceId=(b"t" * 16).hex().upper(), spanId=(b"s" * 8).hex(), novel=SECRET)
    return json.dumps(document).encode()


class Door:
    def __init__(self, http, channel):
        self.stored, self.full = [], False
        self.http, self.export = http, TraceServiceStub(channel).Export

    async def store(self, subject, data):
        if self.full:
            raise FolkmootError(Code.INTERNAL, "the stream is full")
        self.stored.append((subject, TracesData.FromString(data)))

    def post(self, body, headers=PROTOBUF):
        return self.http.post("/v1/traces", content=body, headers=headers)

    async def refusal(self, data, **options):
        with pytest.raises(grpc.RpcError) as raised:
            await self.export(data, **options)
        return raised.value.code().name


@pytest.fixture
def project(tmp_path):
    (tmp_path / "folkmoot.yaml").write_text("version: 1")
    return Project(tmp_path)


@pytest.fixture
def token():
    return ""


@pytest.fixture
async def door(project, token, monkeypatch):
    ports = own_ports("http", "grpc")
    monkeypatch.setenv("FOLKMOOT_OTLP_HTTP_PORT", str(ports["http"]))
    monkeypatch.setenv("FOLKMOOT_OTLP_GRPC_PORT", str(ports["grpc"]))
    monkeypatch.setenv("FOLKMOOT_OTLP_TOKEN", token)
    async with (
        httpx2.AsyncClient(base_url=f"http://127.0.0.1:{ports['http']}", verify=False) as http,
        grpc.aio.insecure_channel(f"127.0.0.1:{ports['grpc']}") as channel,
    ):
        door = Door(http, channel)
        async with receiving(SimpleNamespace(project=project, alone=True), door):
            yield door


async def test_every_transport_stores_the_same_span_without_its_content(door):
    for body, headers in ((traces().SerializeToString(), PROTOBUF), (as_json(traces()), JSON)):
        for answer in (
            await door.post(body, headers),
            await door.post(gzip.compress(body), headers | GZIP),
        ):
            assert answer.status_code == 200
            assert answer.headers["content-type"] == headers["content-type"]
    await door.export(traces())
    await door.export(traces(), compression=grpc.Compression.Gzip)

    subject, kept = door.stored[0]
    assert door.stored == [(subject, kept)] * 6
    (span,) = kept.resource_spans[0].scope_spans[0].spans
    assert (subject, span.trace_id, span.name) == ("fm.v1.spans.auditor", b"t" * 16, "chat small")
    assert [each.key for each in span.attributes] == ["gen_ai.usage.input_tokens"]
    assert SECRET.encode() not in kept.SerializeToString()


async def test_spans_with_bad_ids_are_counted_and_the_rest_are_kept(door):
    sent = traces(chat(), chat(trace_id=bytes(16)), chat(span_id=b"short"))
    answer = ExportTraceServiceResponse.FromString(
        (await door.post(sent.SerializeToString())).content
    )
    assert answer.partial_success.rejected_spans == 2
    assert len(door.stored[0][1].resource_spans[0].scope_spans[0].spans) == 1


async def test_a_bad_request_is_told_why_and_stores_nothing(door):
    sound, huge = traces().SerializeToString(), bytes(MAX_REQUEST_BYTES + 1)
    many = traces(*[Span()] * (MAX_SPANS + 1))
    for body, headers, status, why in [
        (b"\xff\xff", PROTOBUF, 400, "not OTLP in protobuf"),
        (f'{{"a": "{SECRET}'.encode(), JSON, 400, "line 1"),
        (b"[" * 100_000, JSON, 400, "not JSON"),
        (json.dumps({"resourceSpans": SECRET}), JSON, 400, "not as OTLP defines it"),
        (gzip.compress(sound)[:-9], PROTOBUF | GZIP, 400, "not whole gzip"),
        (sound, {"content-type": "text/plain"}, 415, "Content-Type"),
        (sound, PROTOBUF | {"content-encoding": "br"}, 415, "Content-Encoding"),
        (sound, PROTOBUF | {"origin": "http://page.example"}, 403, "web pages"),
        (huge, PROTOBUF, 413, "over 8 MiB"),
        (gzip.compress(huge, 1), PROTOBUF | GZIP, 413, "over 8 MiB"),
        (many.SerializeToString(), PROTOBUF, 413, "10,000 spans"),
        (b'{"resourceSpans": [%s{}]}' % (b"{}," * 400_000), JSON, 413, "objects"),
    ]:
        answer = await door.post(body, headers)
        binary = headers.items() >= PROTOBUF.items()
        said = Status.FromString(answer.content).message if binary else answer.json()["message"]
        assert (answer.status_code, why in said, SECRET in said) == (status, True, False), said
    assert await door.refusal(many) == "RESOURCE_EXHAUSTED"
    bomb = traces(chat(name=huge.decode()))
    assert await door.refusal(bomb, compression=grpc.Compression.Gzip) == "RESOURCE_EXHAUSTED"
    assert door.stored == []


async def test_an_exporter_is_told_to_retry_while_the_bus_takes_nothing(door):
    door.full = True
    assert (await door.post(traces().SerializeToString())).status_code == 503
    assert await door.refusal(traces()) == "UNAVAILABLE"


@pytest.mark.parametrize("token", ["sesame"])
async def test_a_token_is_required_once_one_is_set(door):
    body = traces().SerializeToString()
    assert (await door.post(body)).status_code == 401
    assert (
        await door.refusal(traces(), metadata=[("authorization", "Bearer x")]) == "UNAUTHENTICATED"
    )
    assert door.stored == []
    await door.post(body, PROTOBUF | {"authorization": "Bearer sesame"})
    await door.export(traces(), metadata=[("authorization", "bearer sesame")])
    assert len(door.stored) == 2


def test_it_stays_on_loopback_unless_there_is_a_token(project, monkeypatch):
    monkeypatch.setenv("FOLKMOOT_LISTEN", "0.0.0.0")
    assert otlp_host(project) == "127.0.0.1"
    monkeypatch.setenv("FOLKMOOT_OTLP_TOKEN", "sesame")
    assert otlp_host(project) == "0.0.0.0"


def test_spans_that_a_collector_sends_back_are_not_taken_again():
    passed_on = without_content(traces()).traces
    assert passed_on.resource_spans
    for returning in (passed_on, traces(scope=SCOPE)):
        assert not without_content(returning).traces.resource_spans


@settings(derandomize=True, max_examples=50, deadline=None)
@given(
    key=st.text(max_size=20)
    | st.sampled_from(
        [
            "gen_ai.prompt.0.content",
            "gen_ai.output.messages",
            "gen_ai.system_instructions",
            "input.value",
            "gen_ai.tool.call.result",
            "gen_ai.request.stop_sequences",
            "exception.message",
            "url.full",
            "db.query.text",
            "user.email",
            "folkmoot.task",
        ]
    )
)
def test_content_is_dropped_wherever_an_instrumentation_puts_it(key):
    span = chat(trace_state=SECRET, status=Status(code=Status.STATUS_CODE_ERROR, message=SECRET))
    nested = span.attributes.add(key="gen_ai.request.model").value.kvlist_value.values.add(key=key)
    nested.value.string_value = SECRET
    span.MergeFromString(b"\xfa\x07" + bytes([len(SECRET)]) + SECRET.encode())  # A future field.
    link = span.links.add(trace_id=b"l" * 16, span_id=b"l" * 8, trace_state=SECRET)
    for part in (span, link, span.events.add(name=SECRET), span.events.add(name="exception")):
        describe(part, {key: SECRET})
    sent = traces(span)
    describe(sent.resource_spans[0].scope_spans[0].scope, {key: SECRET})

    kept = without_content(sent).traces
    assert SECRET.encode() not in kept.SerializeToString()
    (span,) = kept.resource_spans[0].scope_spans[0].spans
    assert (span.status.code, len(span.links), len(span.events)) == (Status.STATUS_CODE_ERROR, 1, 1)


def test_a_bad_header_for_the_collector_is_refused_without_being_shown(monkeypatch):
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_HEADERS", "api-key=open%0Asesame")
    with pytest.raises(FolkmootError, match="OTEL_EXPORTER_OTLP_HEADERS") as raised:
        collector_at("http://collector.invalid")
    assert "sesame" not in str(raised.value)
