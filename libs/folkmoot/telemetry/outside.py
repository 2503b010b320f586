"""Spans from other programs. They are copied by a list of what is safe, as any other field may
hold a prompt, and `erase` could not tell whose it is."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice

from opentelemetry.proto.common.v1.common_pb2 import AnyValue, KeyValue
from opentelemetry.proto.trace.v1.trace_pb2 import ResourceSpans, ScopeSpans, Span, TracesData

from folkmoot.telemetry.spans import SCOPE, describe
from folkmoot.wire.errors import Code, FolkmootError

MAX_SPANS = 10_000
RECEIVED = "folkmoot.received"
"""On the resource of every span that came from outside."""

_LONGEST_TEXT = 128
_MOST_PARTS = 16
"""Of a span's links, its events, and the items of a list."""
_MOST_ATTRIBUTES = 1024

_KEPT = {
    "db": "collection.name namespace operation.name response.status_code system system.name",
    "deployment": "environment environment.name",
    "error": "type",
    "exception": "type",
    "gen_ai": "operation.name output.type provider.name system workflow.name",
    "gen_ai.agent": "id name version",
    "gen_ai.request": "choice.count max_tokens model seed stream temperature top_k top_p",
    "gen_ai.response": "finish_reasons id model time_to_first_chunk",
    "gen_ai.tool": "call.id name type",
    "gen_ai.usage": "cache_creation.input_tokens cache_read.input_tokens completion_tokens"
    " input_tokens output_tokens prompt_tokens reasoning.output_tokens",
    "http": "method request.method response.status_code route status_code",
    "messaging": "operation.name operation.type system",
    "process": "pid",
    "rpc": "grpc.status_code method response.status_code service system system.name",
    "server": "address port",
    "service": "instance.id name namespace version",
    "telemetry.sdk": "language name version",
}
_KEYS = {f"{area}.{name}" for area, names in _KEPT.items() for name in names.split()}


@dataclass(frozen=True, slots=True)
class Stripped:
    traces: TracesData
    rejected: int
    """How many spans had no valid id."""


def without_content(sent: TracesData) -> Stripped:
    """What the auditor itself passed on is left out, so that no collector can send it round."""
    scopes = [each for group in sent.resource_spans for each in group.scope_spans if each.spans]
    if sum(len(each.spans) for each in scopes) > MAX_SPANS:
        message = f"a request may hold {MAX_SPANS:,} spans at most"
        raise FolkmootError(Code.TOO_LARGE, message, "Export smaller batches.")
    kept, rejected = TracesData(), 0
    for group in sent.resource_spans:
        copies = []
        for scope in _not_ours(group):
            spans = [_span(each) for each in scope.spans if _has_ids(each)]
            rejected += len(scope.spans) - len(spans)
            if spans:
                copies.append(copy := ScopeSpans(spans=spans))
                copy.scope.name = scope.scope.name[:_LONGEST_TEXT]
                copy.scope.version = scope.scope.version[:_LONGEST_TEXT]
        if copies:
            resource = kept.resource_spans.add(scope_spans=copies).resource
            resource.attributes.extend(_attributes(group.resource.attributes))
            describe(resource, {RECEIVED: "true"})
    return Stripped(kept, rejected)


def _not_ours(group: ResourceSpans) -> list[ScopeSpans]:
    if not group.scope_spans or any(each.key == RECEIVED for each in group.resource.attributes):
        return []
    return [each for each in group.scope_spans if each.spans and each.scope.name != SCOPE]


def _has_ids(span: Span | Span.Link) -> bool:
    trace, own = span.trace_id, span.span_id
    return (len(trace), len(own)) == (16, 8) and any(trace) and any(own)


def _span(sent: Span) -> Span:
    span = Span(
        trace_id=sent.trace_id,
        span_id=sent.span_id,
        parent_span_id=sent.parent_span_id if len(sent.parent_span_id) == 8 else b"",
        flags=sent.flags,
        name=sent.name[:_LONGEST_TEXT],
        kind=sent.kind,
        start_time_unix_nano=sent.start_time_unix_nano,
        end_time_unix_nano=max(sent.start_time_unix_nano, sent.end_time_unix_nano),
        attributes=_attributes(sent.attributes),
    )
    span.dropped_attributes_count = len(sent.attributes) - len(span.attributes)
    span.status.code = sent.status.code
    for link in filter(_has_ids, islice(sent.links, _MOST_PARTS)):
        span.links.add(trace_id=link.trace_id, span_id=link.span_id)
    for event in islice((each for each in sent.events if each.name == "exception"), _MOST_PARTS):
        attributes = _attributes(event.attributes)
        span.events.add(name=event.name, time_unix_nano=event.time_unix_nano, attributes=attributes)
    return span


def _attributes(sent: Iterable[KeyValue]) -> Iterator[KeyValue]:
    safe = {each.key: each.value for each in islice(sent, _MOST_ATTRIBUTES) if each.key in _KEYS}
    for key, value in safe.items():
        if value.HasField("array_value"):
            copy = KeyValue(key=key)
            items = map(_plain, islice(value.array_value.values, _MOST_PARTS))
            copy.value.array_value.values.extend(each for each in items if each is not None)
            yield copy
        elif (plain := _plain(value)) is not None:
            yield KeyValue(key=key, value=plain)


def _plain(value: AnyValue) -> AnyValue | None:
    """Built anew, since a copy would keep the fields that this release does not know."""
    match value.WhichOneof("value"):
        case "string_value":
            return AnyValue(string_value=value.string_value[:_LONGEST_TEXT])
        case "int_value" | "double_value" | "bool_value" as kind:
            return AnyValue(**{kind: getattr(value, kind)})
    return None
