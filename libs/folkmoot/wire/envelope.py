"""A message, before it is signed and after it is verified."""

from dataclasses import dataclass

from folkmoot.v1.envelope_pb2 import Envelope, Performative, Signed
from folkmoot.wire.content import MAX_BYTES, Json, pack
from folkmoot.wire.errors import Code, FolkmootError

VERSION = 1
NEVER = 2**62
"""A time, in milliseconds, later than any deadline."""
MAX_NAME = 1024

CALLER = "caller"
"""The label that names who started the task."""
UNTRUSTED = "untrusted"
"""The label of whatever content from outside has shaped."""
DELEGATED = "delegated"
"""The label of work that an agent asked for, on terms of its own choosing."""
SUBJECT = "subject"
"""The label that holds a keyed hash of the person whom the task is about."""
SEED, MODELS, CHANGES = "seed", "models", "changes"
"""The labels of an evaluation's task: its dice, its stand-in models, and its flow's changes."""


@dataclass(frozen=True, slots=True)
class Draft:
    """What someone wants to say. Signing adds the sender and the content's digest."""

    envelope: Envelope
    content: bytes


@dataclass(frozen=True, slots=True)
class Message:
    """A message whose signature and content have been checked, by `Trust`, or made here."""

    id: bytes
    envelope: Envelope
    value: Json
    """The content, decoded."""
    owner: str
    """Who answers for the sender, by its certificate."""
    signed: Signed

    @property
    def deadline(self) -> int:
        return max(self.envelope.deadline or NEVER, 1)

    def error(self) -> FolkmootError:
        """The error that a `failure`, `refuse` or `not-understood` carries."""
        return error_from(self.value)


def answers(message: Message, request: Message) -> bool:
    """Whether a message is the last word on a request."""
    said, asked = message.envelope, request.envelope
    return (
        (said.sender, said.recipient) == (asked.recipient, asked.sender)
        and said.reply
        and said.performative in (Performative.INFORM, Performative.FAILURE, Performative.REFUSE)
        and request.id in said.causes
    )


def notice(recipient: str, ontology: str, value: Json, now: int) -> Draft:
    """A statement that belongs to no conversation, and expects no answer."""
    envelope = Envelope(
        recipient=recipient, performative=Performative.INFORM, ontology=ontology, sent_at=now
    )
    return Draft(envelope, pack(value))


def act(performative: int) -> str:
    """A performative as FIPA spells it, such as `accept-proposal`."""
    if performative not in Performative.values():
        return f"performative {performative}"
    return Performative.Name(performative).lower().replace("_", "-")


def error_as_json(error: FolkmootError) -> Json:
    return {
        "code": _brief(str(error.code))[:64],
        "message": _brief(error.message),
        "remedy": _brief(error.remedy),
        "data": _portable(error.data),
    }


def error_from(value: Json) -> FolkmootError:
    """Read an error that another agent wrote, however badly."""
    fields = value if isinstance(value, dict) else {}
    return FolkmootError(
        str(fields.get("code", Code.SKILL_FAILED))[:64],
        str(fields.get("message", "it gave no reason")),
        str(fields.get("remedy", "")),
        fields.get("data"),
    )


def _portable(data: Json) -> Json:
    """An error must get through, even if its data cannot."""
    try:
        return data if len(pack([[data]])) < MAX_BYTES // 2 else None
    except FolkmootError:
        return None


def _brief(text: str) -> str:
    """Whatever an exception says, it fits in a message."""
    return str(text)[:2000].encode(errors="replace").decode()
