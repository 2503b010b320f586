"""One span for each job, and one for each call that it makes. Spans carry no content.

They are made from journal entries, not from timers around code, so any replica can make the same
span again after a crash. They follow the GenAI and messaging conventions.
"""

from collections.abc import Iterable
from functools import lru_cache

from opentelemetry.proto.resource.v1.resource_pb2 import Resource
from opentelemetry.proto.trace.v1.trace_pb2 import Span, Status

from folkmoot.protocols.job import span_id
from folkmoot.protocols.machine import Input, Returned
from folkmoot.v1.envelope_pb2 import FAILURE, REFUSE, Envelope, Signed
from folkmoot.v1.journal_pb2 import Ending, Entry
from folkmoot.wire import subjects
from folkmoot.wire.content import decode, digest
from folkmoot.wire.envelope import NEVER, error_from

SCOPE = "folkmoot"

_NANOSECONDS = 1_000_000
_OTHER_ERROR = "_OTHER"


def job_span(opening: Envelope, first: Entry, last: Entry, outputs: Iterable[Signed]) -> Span:
    """`outputs` are those of the last entry."""
    template = _job_template(first.sender, first.machine, opening.skill, opening.protocol)
    span = Span.FromString(template)
    span.trace_id = opening.trace_id
    span.span_id = span_id(first.sender, first.journal)
    span.parent_span_id = opening.span_id
    span.start_time_unix_nano = first.at * _NANOSECONDS
    span.end_time_unix_nano = last.at * _NANOSECONDS
    if last.ending == Ending.FAILED:
        _fail(span, _error_type(opening, outputs))
    described: dict[str, str | int] = {
        "folkmoot.task": opening.task,
        "folkmoot.step": opening.step,
        "messaging.message.conversation_id": opening.conversation,
    }
    describe(span, described)
    return span


@lru_cache(maxsize=256)
def _job_template(agent: str, machine: str, skill: str, protocol: str) -> bytes:
    """What many spans share. Parsing it is several times quicker than building it."""
    is_flow = machine.startswith("flow/")
    operation, what = ("invoke_workflow", skill) if is_flow else ("invoke_agent", agent)
    span = Span(name=f"{operation} {what}", kind=Span.SPAN_KIND_CONSUMER)
    described: dict[str, str | int] = {
        "gen_ai.operation.name": operation,
        "gen_ai.agent.name": agent,
        **({"gen_ai.workflow.name": skill} if is_flow else {}),
        "messaging.system": "nats",
        "messaging.operation.name": "process",
        "messaging.operation.type": "process",
        "messaging.destination.name": subjects.message(agent, "*"),
        "folkmoot.skill": skill,
        "folkmoot.protocol": protocol,
    }
    describe(span, described)
    return span.SerializeToString()


def _error_type(opening: Envelope, outputs: Iterable[Signed]) -> str:
    """Only the platform's own codes: a user's could be any words."""
    for signed in outputs:
        said = Envelope.FromString(signed.body)
        if said.conversation == opening.conversation and said.performative in (FAILURE, REFUSE):
            error = error_from(decode(signed.content or b"null"))  # It may have been erased.
            return _OTHER_ERROR if error.is_answer else error.code
    return _OTHER_ERROR


def call_span(opening: Envelope, entry: Entry, returned: Input) -> Span:
    job, call = span_id(entry.sender, entry.journal), entry.call
    operation, what, kind = "execute_tool", call.name, Span.SPAN_KIND_INTERNAL
    described: dict[str, str | int] = {"gen_ai.tool.name": call.name}
    if call.kind == "model":
        operation, what, kind = "chat", call.model, Span.SPAN_KIND_CLIENT
        described = {
            "gen_ai.provider.name": "openai",  # The API that is spoken, whoever serves it.
            "gen_ai.request.model": call.model,
            "gen_ai.response.model": call.model,
            "gen_ai.usage.input_tokens": min(call.input_tokens, NEVER),
            "gen_ai.usage.output_tokens": min(call.output_tokens, NEVER),
            "gen_ai.usage.cache_read.input_tokens": min(call.cached_tokens, NEVER),
        }
    span = Span(
        trace_id=opening.trace_id,
        span_id=digest(job, entry.index.to_bytes(4))[:8],
        parent_span_id=job,
        name=f"{operation} {what}",
        kind=kind,
        start_time_unix_nano=call.started_at * _NANOSECONDS,
        end_time_unix_nano=entry.at * _NANOSECONDS,
    )
    describe(span, {"folkmoot.task": opening.task, "gen_ai.operation.name": operation, **described})
    match returned:
        case Returned(result={"error": _}) if call.kind == "tool":
            _fail(span, "tool_error")
    return span


def _fail(span: Span, error_type: str) -> None:
    span.status.code = Status.STATUS_CODE_ERROR
    describe(span, {"error.type": error_type})


def describe(thing: Span | Resource, attributes: dict[str, str | int]) -> None:
    for key, value in attributes.items():
        attribute = thing.attributes.add()
        attribute.key = key
        if isinstance(value, str):
            attribute.value.string_value = value
        else:
            attribute.value.int_value = value
