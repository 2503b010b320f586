"""Each agent's record, from how the work that it was given turned out."""

import contextlib
from dataclasses import dataclass

from folkmoot.bus.connection import Stored
from folkmoot.host.member import Member
from folkmoot.identity.trust import parse
from folkmoot.protocols.conversation import CONTROL
from folkmoot.protocols.perform import BROADCAST, HANDLER
from folkmoot.protocols.roster import Outcomes, Roster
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
    owner: str
    """Whose record it goes on, besides the agent's, if anyone's."""


class Standings:
    """Only work that the platform handed out for a caller counts, and a copy of an order does not.

    So no agent can write its own record, or a rival's.
    """

    def __init__(self, roster: Roster) -> None:
        self._roster = roster
        self._open: dict[tuple[str, str, str, str], _Order] = {}

    async def read(self, batch: list[Stored], member: Member) -> None:
        """The roster changes all at once, so that its counts and its position always agree."""
        ended = [found for stored in batch if (found := await self._ending(stored, member))]
        for order, ending, position in ended:
            if position > self._roster.counted_to:
                self._count(order, ending)
        self._roster.counted_to = max(self._roster.counted_to, batch[-1].position)
        oldest = next(iter(self._open.values()), None)
        self._roster.open_from = oldest.position - 1 if oldest else batch[-1].position

    async def _ending(self, stored: Stored, member: Member) -> tuple[_Order, Message, int] | None:
        with contextlib.suppress(FolkmootError):
            signed = parse(Signed, stored.data)
            claim = parse(Envelope, signed.body)
            key = _conversation(claim)
            if key in self._open and claim.performative in _ENDINGS:
                ending = await member.message(signed)
                return self._open.pop(key), ending, stored.position
            if _is_order(claim) and subjects.carrier(stored.subject) == claim.sender:
                # The platform's own login published it, and only a verified ending counts.
                self._open.setdefault(key, _Order(stored.position, claim.skill, self._owner(claim)))
        return None

    def _owner(self, order: Envelope) -> str:
        """Votes and events go to every agent that wants them, so more keys would earn more."""
        listing = self._roster.agents.get(order.recipient)
        to_all = order.performative == QUERY_REF or order.step.startswith((BROADCAST, HANDLER))
        return listing.owner if listing and not to_all else ""

    def _count(self, order: _Order, ending: Message) -> None:
        if (succeeded := _succeeded(ending)) is None:
            return
        records: list[Outcomes] = []
        listing = self._roster.agents.get(_conversation(ending.envelope)[1])
        if listing and order.skill in listing.skills:
            records.append(listing.skills[order.skill])
        if order.owner:  # Even if the agent has since withdrawn the skill, or left.
            by_skill = self._roster.records.setdefault(order.owner, {})
            records.append(by_skill.setdefault(order.skill, Outcomes()))
        for record in records:
            record.successes += succeeded
            record.failures += not succeeded


def _succeeded(ending: Message) -> bool | None:
    """None if the ending says nothing about the agent."""
    if not ending.envelope.reply:
        return False if ending.error().code in _LET_DOWN else None
    if ending.envelope.performative == INFORM:
        return True
    return None if ending.error().code in _BLAMELESS or ending.error().is_answer else False


def _is_order(envelope: Envelope) -> bool:
    return (
        envelope.performative in _ORDERS
        and not envelope.reply
        and envelope.protocol != CONTROL
        and envelope.sender in PLATFORM
        and DELEGATED not in envelope.labels
        and envelope.recipient not in PLATFORM
    )


def _conversation(envelope: Envelope) -> tuple[str, str, str, str]:
    """The initiator, the participant, the task and the conversation."""
    if envelope.reply:
        return envelope.recipient, envelope.sender, envelope.task, envelope.conversation
    return envelope.sender, envelope.recipient, envelope.task, envelope.conversation
