"""Spans from outside, through a real stack, into a task's account and on to a collector."""

import json
from concurrent.futures import ThreadPoolExecutor

import grpc
import httpx2
import pytest
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2_grpc as service
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse
from opentelemetry.proto.trace.v1.trace_pb2 import Span, Status, TracesData
from stack import Stack, until

from folkmoot.telemetry.spans import describe

SECRET = "my card is 4111"
CONFIG = """
    version: 1
    agents: {clerk: {run: "agents:clerk", owner: desk}}
"""
AGENTS = """
    from folkmoot import Agent, Context

    clerk = Agent("clerk")

    @clerk.skill
    async def where(ctx: Context):
        return ctx.traceparent
"""


class Collector(service.TraceServiceServicer):
    """It is busy at first."""

    def __init__(self):
        self.keys, self.names = [], set()

    def Export(self, request, context):
        self.keys.append(dict(context.invocation_metadata()).get("api-key"))
        if len(self.keys) == 1:
            context.abort(grpc.StatusCode.UNAVAILABLE, "busy")
        for group in request.resource_spans:
            self.names |= {span.name for scope in group.scope_spans for span in scope.spans}
        return ExportTraceServiceResponse()


@pytest.fixture
def collector():
    collector, server = Collector(), grpc.server(ThreadPoolExecutor(1))
    service.add_TraceServiceServicer_to_server(collector, server)
    collector.env = {
        "OTEL_EXPORTER_OTLP_ENDPOINT": f"http://127.0.0.1:{server.add_insecure_port('127.0.0.1:0')}",
        "OTEL_EXPORTER_OTLP_PROTOCOL": "grpc",
        "OTEL_EXPORTER_OTLP_HEADERS": "Api-Key=open%20sesame",
    }
    server.start()
    yield collector
    server.stop(None).wait()


def traces(name, trace, **fields):
    data = TracesData()
    group = data.resource_spans.add()
    describe(group.resource, {"service.name": "shop"})
    group.scope_spans.add().spans.append(Span(name=name, trace_id=trace, **fields))
    describe(group.scope_spans[0].spans[0], {"gen_ai.prompt": SECRET, "folkmoot.task": "t"})
    return data


def test_spans_from_outside_add_detail_and_change_nothing_else(tmp_path, collector):
    with Stack(tmp_path, CONFIG, collector.env, agents=AGENTS) as stack:
        traceparent = stack.run("clerk.where", None, "--id", "t")["output"]
        trace, job = map(bytes.fromhex, traceparent.split("-")[1:3])
        stack.await_proof(["t"])
        before, otlp = stack.cli("verify", "t", "--json").json, stack.status()["otlp"]

        httpx2.post(
            f"{otlp['http']}/v1/traces",
            content=traces(
                "search", trace, span_id=b"1" * 8, parent_span_id=job
            ).SerializeToString(),
            headers={"content-type": "application/x-protobuf"},
        ).raise_for_status()
        with grpc.insecure_channel(otlp["grpc"].removeprefix("http://")) as channel:
            export, failed = service.TraceServiceStub(channel).Export, Status(code=2)
            export(traces("the job's own id", trace, span_id=job, status=failed))
            export(traces("another trace", b"x" * 16, span_id=b"2" * 8))

        spans = stack.cli("explain", "t", "--json").json["graph"]["spans"]
        after = stack.cli("verify", "t", "--json").json
        until(lambda: len(collector.names) == 4)

    assert {(s["name"], s["service"], s["parent"], s["received"], s["failed"]) for s in spans} == {
        ("invoke_agent clerk", "clerk", "", False, False),
        ("search", "shop", job.hex(), True, False),
    }
    assert (after["verdict"], after["trace"]) == ("verified", before["trace"])
    assert set(collector.keys) == {"open sesame"}
    files = (each for each in stack.project.state.rglob("*") if each.is_file())
    assert not any(SECRET.encode() in each.read_bytes() for each in files)


def test_a_file_is_blamed_with_no_project(tmp_path):
    log = [{"name": "planner", "content": ""}, {"name": "coder", "content": "print(cafes)"}]
    (tmp_path / "run.json").write_text(json.dumps({"history": log}))
    report = Stack(tmp_path).cli("blame", "run.json", "--json").json
    assert (report["agent"], report["step"], report["judge"]) == ("coder", 1, "heuristics")
