"""Each agent's record, from how the work that it was given turned out."""

import contextlib
from dataclasses import dataclass

from folkmoot.bus.connection import Stored
from folkmoot.host.member import Member
from folkmoot.identity.trust import parse
from folkmoot.protocols.roster import Roster
from folkmoot.v1.envelope_pb2 import (
    ACCEPT_PROPOSAL,
    CANCEL,
    FAILURE,
    INFORM,
    NOT_UNDERSTOOD,
    QUERY_REF,
    REFUSE,
    REQUEST,
    Envelope,
    Signed,
)
from folkmoot.wire import subjects
from folkmoot.wire.envelope import DELEGATED, Message
from folkmoot.wire.errors import Code, FolkmootError
from folkmoot.wire.subjects import PLATFORM

_ORDERS = (REQUEST, QUERY_REF, ACCEPT_PROPOSAL)
_ENDINGS = (INFORM, FAILURE, REFUSE, NOT_UNDERSTOOD, CANCEL)
_LET_DOWN = (Code.SILENT, Code.TIMEOUT)
_BLAMELESS = (Code.INVALID_INPUT, Code.OVER_BUDGET, Code.CANCELLED, Code.FORBIDDEN, Code.REJECTED)


@dataclass(frozen=True, slots=True)
class _Order:
    position: int
    skill: str


class Standings:
    """Only work that the platform handed out for a caller counts, and a copy of an order does not.

    So no agent can write its own record, or a rival's.
    """

    def __init__(self, roster: Roster) -> None:
        self._roster = roster
        self._open: dict[tuple[str, str, str, str], _Order] = {}

    async def read(self, stored: Stored, member: Member) -> None:
        with contextlib.suppress(FolkmootError):
            signed = parse(Signed, stored.data)
            claim = parse(Envelope, signed.body)
            key = _conversation(claim)
            # The signature is checked only where it would count.
            if key in self._open and claim.performative in _ENDINGS:
                self._close(await member.message(signed), stored.position)
            elif _is_order(claim) and subjects.carrier(stored.subject) == claim.sender:
                await member.message(signed)
                self._open.setdefault(key, _Order(stored.position, claim.skill))
        self._roster.counted_to = max(self._roster.counted_to, stored.position)
        oldest = next(iter(self._open.values()), None)
        self._roster.open_from = oldest.position - 1 if oldest else stored.position

    def _close(self, ending: Message, position: int) -> None:
        key = _conversation(ending.envelope)
        skill = self._open.pop(key).skill
        listing = self._roster.agents.get(key[1])
        if position <= self._roster.counted_to or not listing or skill not in listing.skills:
            return
        if not ending.envelope.reply:
            listing.skills[skill].failures += ending.error().code in _LET_DOWN
        elif ending.envelope.performative == INFORM:
            listing.skills[skill].successes += 1
        elif ending.error().code not in _BLAMELESS and not ending.error().is_answer:
            listing.skills[skill].failures += 1


def _is_order(envelope: Envelope) -> bool:
    return (
        envelope.performative in _ORDERS
        and not envelope.reply
        and envelope.sender in PLATFORM
        and DELEGATED not in envelope.labels
        and envelope.recipient not in PLATFORM
    )


def _conversation(envelope: Envelope) -> tuple[str, str, str, str]:
    """The initiator, the participant, the task and the conversation."""
    if envelope.reply:
        return envelope.recipient, envelope.sender, envelope.task, envelope.conversation
    return envelope.sender, envelope.recipient, envelope.task, envelope.conversation
