"""The record of a message that was turned away."""

from dataclasses import dataclass

from google.protobuf.message import DecodeError

from folkmoot.v1.envelope_pb2 import Envelope, Signed
from folkmoot.wire import subjects
from folkmoot.wire.envelope import Draft, error_as_json, notice
from folkmoot.wire.errors import FolkmootError

REFUSAL = "folkmoot.refusal"
PARKED = "parked"
"""The kind of one that its recipient fails on, and keeps trying."""


@dataclass(frozen=True, slots=True)
class Refusal:
    position: int
    """Of the refused bytes, in the message stream."""
    kind: str
    reason: str
    agent: str
    """The login that published them."""
    claimed_sender: str
    claimed_task: str
    reporter: str
    """Who says so: the auditor, or the agent in whose inbox it was."""

    @classmethod
    def of(
        cls, position: int, subject: str, data: bytes, error: FolkmootError, reporter: str
    ) -> "Refusal":
        try:
            claim = Envelope.FromString(Signed.FromString(data).body)
        except DecodeError:
            claim = Envelope()
        sender, task, carrier = claim.sender[:64], claim.task[:300], subjects.carrier(subject)
        return cls(position, error.code, error.message[:500], carrier, sender, task, reporter)


def refusal_notice(position: int | None, error: FolkmootError, now: int) -> Draft:
    """With no position, it is about something other than a message in the reporter's inbox."""
    return notice(subjects.AUDITOR, REFUSAL, {"position": position, **error_as_json(error)}, now)
