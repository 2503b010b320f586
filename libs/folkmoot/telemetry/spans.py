"""One span for each job, and one for each call that it makes. Spans carry no content.

They are made from journal entries, not from timers around code, so any replica can make the same
span again after a crash. Attribute names follow the GenAI and messaging conventions.
"""

from opentelemetry.proto.common.v1.common_pb2 import AnyValue, KeyValue
from opentelemetry.proto.trace.v1.trace_pb2 import Span, Status

from folkmoot.protocols.job import span_id
from folkmoot.v1.envelope_pb2 import Envelope
from folkmoot.v1.journal_pb2 import Ending, Entry
from folkmoot.wire.content import digest
from folkmoot.wire.envelope import NEVER

_NANOSECONDS = 1_000_000


def job_span(opening: Envelope, first: Entry, last: Entry) -> Span:
    return Span(
        trace_id=opening.trace_id,
        span_id=span_id(first.sender, first.journal),
        parent_span_id=opening.span_id,
        name=f"{opening.skill} {first.sender}",
        kind=Span.SPAN_KIND_CONSUMER,
        start_time_unix_nano=first.at * _NANOSECONDS,
        end_time_unix_nano=last.at * _NANOSECONDS,
        status=Status(code=Status.STATUS_CODE_ERROR) if last.ending == Ending.FAILED else None,
        attributes=attributes(
            {
                "gen_ai.operation.name": "invoke_agent",
                "gen_ai.agent.name": first.sender,
                "messaging.system": "nats",
                "messaging.message.conversation_id": opening.conversation,
                "folkmoot.task": opening.task,
                "folkmoot.step": opening.step,
                "folkmoot.protocol": opening.protocol,
            }
        ),
    )


def call_span(opening: Envelope, entry: Entry) -> Span:
    job, call = span_id(entry.sender, entry.journal), entry.call
    name = f"execute_tool {call.name}"
    described: dict[str, str | int] = {"gen_ai.tool.name": call.name}
    if call.kind == "model":
        name = f"chat {call.model}"
        described = {
            "gen_ai.response.model": call.model,
            "gen_ai.usage.input_tokens": min(call.input_tokens, NEVER),
            "gen_ai.usage.output_tokens": min(call.output_tokens, NEVER),
        }
    operation = name.partition(" ")[0]
    return Span(
        trace_id=opening.trace_id,
        span_id=digest(job, entry.index.to_bytes(4))[:8],
        parent_span_id=job,
        name=name,
        kind=Span.SPAN_KIND_CLIENT if call.kind == "model" else Span.SPAN_KIND_INTERNAL,
        start_time_unix_nano=call.started_at * _NANOSECONDS,
        end_time_unix_nano=entry.at * _NANOSECONDS,
        attributes=attributes(
            {"gen_ai.operation.name": operation, "folkmoot.task": opening.task, **described}
        ),
    )


def attributes(values: dict[str, str | int]) -> list[KeyValue]:
    return [
        KeyValue(
            key=k, value=AnyValue(string_value=v) if isinstance(v, str) else AnyValue(int_value=v)
        )
        for k, v in values.items()
    ]
