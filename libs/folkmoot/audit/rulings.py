"""The check on leases. All tasks share the book, so each ruling is held to its own grounds."""

from pydantic import TypeAdapter

from folkmoot.audit.history import INVALID, Fault, History, JobRecord
from folkmoot.identity.trust import is_erased
from folkmoot.mechanisms.leases import Claim, deadlock, youngest
from folkmoot.protocols.hold import KEEP, LEASE
from folkmoot.v1.envelope_pb2 import INFORM
from folkmoot.wire.content import Json
from folkmoot.wire.envelope import Message
from folkmoot.wire.errors import Code
from folkmoot.wire.subjects import NEGOTIATOR

_CLAIMS = TypeAdapter(list[Claim])


def is_ruling(message: Message) -> bool:
    said = message.envelope
    return said.sender == NEGOTIATOR and said.reply and said.skill in (LEASE, KEEP)


def check_rulings(history: History, job: JobRecord) -> None:
    asked: dict[str, Message] = {}
    ends: dict[int, int] = {}
    for line in job.lines:
        heard = history.messages.get(line.entry.message)
        if heard and is_ruling(heard) and (request := asked.get(heard.envelope.conversation)):
            if is_erased(heard.signed) or is_erased(request.signed):
                return
            try:
                follows = _follows(heard, request.value, ends)
            except (ValueError, LookupError, TypeError, AttributeError):
                follows = False
            if not follows:
                place = f"message {history.positions[heard.id]}"
                raise Fault(
                    INVALID, place, "the ruling on a lease does not follow from its grounds"
                )
        for sent in history.sent(line):
            asked.setdefault(sent.envelope.conversation, sent)


def _follows(ruling: Message, request: Json, ends: dict[int, int]) -> bool:
    """`ends` gathers when each lease is to expire."""
    said, now = ruling.value, ruling.envelope.sent_at
    if ruling.envelope.performative == INFORM:
        ends[said["token"]] = said["until"]
        room = all(said["taken"][name] < said["capacity"][name] for name in request["resources"])
        newer = all(said["token"] > token for token in request["within"])
        return room and newer and said["until"] == now + request["length"]
    if ruling.envelope.skill == LEASE:  # It was refused.
        return True
    if said["code"] == Code.EXPIRED:
        return bool(now >= ends[request])
    if said["data"] is None:  # The deadlock was too large for a message.
        return bool(said["code"] == Code.PREEMPTED)
    return bool(
        youngest(deadlock(_CLAIMS.validate_python(said["data"]["deadlock"]))).token == request
    )
