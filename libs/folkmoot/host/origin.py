"""Where a task comes from, and the request that opens it."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from folkmoot.protocols.fipa import FIPA_REQUEST
from folkmoot.v1.envelope_pb2 import REQUEST, Envelope
from folkmoot.wire.content import Json, pack
from folkmoot.wire.envelope import CALLER, SUBJECT, UNTRUSTED, Draft
from folkmoot.wire.subjects import OPERATOR

# W3C Trace Context: ids of all zeros are invalid, and only later versions may add fields.
_TRACEPARENT = re.compile(
    r"""(?!ff)(?!00.{53}-)[0-9a-f]{2}
        -(?!0{32})(?P<trace>[0-9a-f]{32})
        -(?!0{16})(?P<span>[0-9a-f]{16})
        -[0-9a-f]{2}(?:-.*)?""",
    re.VERBOSE,
)


@dataclass(frozen=True, slots=True)
class Origin:
    """On whose behalf a task is started."""

    labels: Mapping[str, str] = field(default_factory=lambda: {CALLER: OPERATOR})
    trace_id: bytes = b""
    span_id: bytes = b""

    def about(self, subject_label: str) -> "Origin":
        if not subject_label:
            return self
        return replace(self, labels={**self.labels, SUBJECT: subject_label})

    def request(self, task: str, recipient: str, skill: str, input: Json, now: int) -> Draft:
        envelope = Envelope(
            recipient=recipient,
            task=task,
            conversation="task",
            protocol=FIPA_REQUEST.name,
            performative=REQUEST,
            ontology=f"{skill}.input",
            skill=skill,
            trace_id=self.trace_id or os.urandom(16),
            span_id=self.span_id,
            sent_at=now,
            labels=self.labels,
        )
        return Draft(envelope, pack(input))


def origin_of(caller: str, *traceparents: str) -> Origin:
    """Of what comes from outside. It continues the first valid `traceparent`, if there is one."""
    labels = {CALLER: caller, UNTRUSTED: "true"}
    for traceparent in traceparents:
        if found := _TRACEPARENT.fullmatch(traceparent):
            return Origin(labels, bytes.fromhex(found["trace"]), bytes.fromhex(found["span"]))
    return Origin(labels)
