"""OTLP traces: each span is a step, read by the GenAI conventions."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter

from opentelemetry.proto.common.v1.common_pb2 import AnyValue, KeyValue
from opentelemetry.proto.trace.v1.trace_pb2 import Span, Status

from folkmoot.audit.foreign.run import Run, Step
from folkmoot.audit.otlp_json import traces_from_json
from folkmoot.wire.content import Json
from folkmoot.wire.errors import Code, FolkmootError

_FINISH = "gen_ai.response.finish_reasons"
_UNFINISHED = ("length", "max_tokens", "content_filter", "error")
_TELLING = ("gen_ai.", "error.", "exception.message", "http.response.status_code")


@dataclass(frozen=True, slots=True)
class _Seen:
    service: str
    span: Span
    attributes: dict[str, str]

    @property
    def failure(self) -> str:
        kind, status = self.attributes.get("error.type"), self.span.status
        if status.code == Status.STATUS_CODE_OK:
            return ""
        if kind or status.code == Status.STATUS_CODE_ERROR:
            said = status.message or self.attributes.get("exception.message")
            return ": ".join(filter(None, [kind, said])) or "an error status"
        reasons = self.attributes.get(_FINISH, "").lower().split(", ")
        return next((f"the finish reason {each}" for each in _UNFINISHED if each in reasons), "")


def read_traces(documents: list[Json]) -> Run:
    """Of several traces: the first that failed at its top, or else anywhere, or else the first."""
    traces: dict[bytes, dict[bytes, _Seen]] = {}
    for number, document in enumerate(documents, 1):
        try:
            for seen in _spans(document):
                traces.setdefault(seen.span.trace_id, {})[seen.span.span_id] = seen
        except FolkmootError as error:
            message = f"in document {number}, {error.message}"
            raise FolkmootError(Code.INVALID_INPUT, message) from None
    if not traces:
        raise FolkmootError(Code.INVALID_INPUT, "it holds no spans")

    def rank(trace: bytes) -> tuple[bool, bool, int, bytes]:
        spans = traces[trace]
        failed = [each.span for each in spans.values() if each.failure]
        began = min(each.span.start_time_unix_nano for each in spans.values())
        return all(each.parent_span_id in spans for each in failed), not failed, began, trace

    chosen = min(traces, key=rank)
    return Run("otlp", _steps(traces[chosen]), trace=chosen.hex(), traces=len(traces))


def _spans(document: Json) -> Iterator[_Seen]:
    for group in traces_from_json(document).resource_spans:
        service = _flat(group.resource.attributes).get("service.name") or "unknown_service"
        for span in (span for scope in group.scope_spans for span in scope.spans):
            if (len(span.trace_id), len(span.span_id)) != (16, 8):
                raise FolkmootError(Code.MALFORMED, f"the span {span.name[:60]!r} has no valid id")
            events = (pair for event in span.events for pair in event.attributes)
            yield _Seen(service, span, _flat([*events, *span.attributes]))


def _steps(spans: dict[bytes, _Seen]) -> tuple[Step, ...]:
    """In the order in which they began. A span is its nearest named agent's, or its service's."""
    parents = {id: {seen.span.parent_span_id} & spans.keys() for id, seen in spans.items()}
    agents: dict[bytes, str] = {}
    depths: dict[bytes, int] = {}
    try:
        for id in TopologicalSorter(parents).static_order():
            named, parent = spans[id].attributes, spans[id].span.parent_span_id
            own = named.get("gen_ai.agent.name") or named.get("gen_ai.agent.id")
            agents[id], depths[id] = own or agents.get(parent, ""), depths.get(parent, 0) + 1
    except CycleError as error:
        message = f"the span {error.args[1][0].hex()} is its own ancestor"
        raise FolkmootError(Code.INVALID_INPUT, message) from None

    order = sorted(spans, key=lambda id: (spans[id].span.start_time_unix_nano, depths[id], id))
    numbers = {id: number for number, id in enumerate(order)}
    directing = {seen.span.parent_span_id for seen in spans.values()}

    def step(id: bytes) -> Step:
        seen = spans[id]
        told = [f"{key}: {v}" for key, v in seen.attributes.items() if key.startswith(_TELLING)]
        return Step(
            agents[id] or seen.service,
            "\n".join([seen.span.name, *told]),
            "direction" if id in directing else "work",
            seen.failure,
            seen.span.name,
            numbers.get(seen.span.parent_span_id),
            id.hex(),
        )

    return tuple(map(step, order))


def _flat(attributes: Iterable[KeyValue]) -> dict[str, str]:
    return {each.key: _text(each.value) for each in attributes}


def _text(value: AnyValue) -> str:
    match value.WhichOneof("value"):
        case "array_value":
            return ", ".join(map(_text, value.array_value.values))
        case "kvlist_value":
            return "; ".join(f"{key}: {v}" for key, v in _flat(value.kvlist_value.values).items())
        case None | "bytes_value":
            return ""
        case kind:
            return str(getattr(value, kind))
