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
    leaves: list[Leaf] = field(default_factory=list)
    """Its messages and entries, their signers' certificates and every revocation, in log order."""
    spans: list[ReportedSpan] = field(default_factory=list)
    refusals: list[Refusal] = field(default_factory=list)

    def of(self, *kinds: Kind) -> list[Leaf]:
        return [leaf for leaf in self.leaves if leaf.kind in kinds]

    @property
    def messages(self) -> list[tuple[int, bytes]]:
        """Each with its position."""
        return [(leaf.position, leaf.data) for leaf in self.of(Kind.MESSAGE)]

    @property
    def entries(self) -> list[tuple[str, bytes]]:
        """Each with its agent."""
        prefix = journal_stream("")
        return [(leaf.stream.removeprefix(prefix), leaf.data) for leaf in self.of(Kind.ENTRY)]
