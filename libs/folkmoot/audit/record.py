"""What the archive holds about one task. None of it is believed yet."""

from dataclasses import dataclass

from opentelemetry.proto.trace.v1.trace_pb2 import Span

from folkmoot.wire.refusal import Refusal


@dataclass(frozen=True, slots=True)
class ReportedSpan:
    """Unsigned detail: it adds timing, and never changes a verdict."""

    service: str
    pid: int
    span: Span


@dataclass(frozen=True, slots=True)
class Record:
    task: str
    chains: list[bytes]
    messages: list[tuple[int, bytes]]
    """By position in the message stream."""
    entries: list[tuple[str, bytes]]
    """By the agent whose journal stream held each."""
    spans: list[ReportedSpan]
    refusals: list[Refusal]
