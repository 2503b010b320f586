"""What the archive holds about one task. None of it is believed yet."""

from dataclasses import dataclass, field

from opentelemetry.proto.trace.v1.trace_pb2 import Span

from folkmoot.audit.leaf import Kind, Leaf
from folkmoot.wire.refusal import Refusal
from folkmoot.wire.subjects import journal_stream


@dataclass(frozen=True, slots=True)
class ReportedSpan:
    """Unsigned detail: it adds timing, and never changes a verdict."""

    service: str
    pid: int
    span: Span
    received: bool = False
    """It came by OTLP, and not from a Host."""


@dataclass(frozen=True, slots=True)
class Record:
    task: str
    chains: list[bytes] = field(default_factory=list)
    messages: list[tuple[int, bytes]] = field(default_factory=list)
    entries: list[tuple[str, bytes]] = field(default_factory=list)
    spans: list[ReportedSpan] = field(default_factory=list)
    refusals: list[Refusal] = field(default_factory=list)
    leaves: list[Leaf] = field(default_factory=list)
    """Its messages and entries, their signers' certificates and every revocation, in log order."""

    def __post_init__(self) -> None:
        for leaf in self.leaves:
            if leaf.kind == Kind.CERTIFICATE:
                self.chains.append(leaf.data)
            elif leaf.kind == Kind.MESSAGE:
                self.messages.append((leaf.position, leaf.data))
            elif leaf.kind == Kind.ENTRY:
                self.entries.append((leaf.stream.removeprefix(journal_stream("")), leaf.data))
