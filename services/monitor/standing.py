"""Each agent's standing, from how its work turned out and what feedback said of its answers."""

import contextlib
from collections import Counter
from dataclasses import dataclass

from folkmoot.bus.connection import Stored
from folkmoot.host.member import Member
from folkmoot.identity.signing import Signer
from folkmoot.identity.trust import parse
from folkmoot.protocols.conversation import CONTROL
from folkmoot.protocols.credit import Credit, Mark, is_credit
from folkmoot.protocols.perform import BROADCAST, HANDLER
from folkmoot.protocols.roster import Outcomes, Roster
from folkmoot.protocols.seal import seal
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

MOST_SEALS = 256
"""As the roster has to fit a message. The skills with most work done come first."""

_ORDERS = (REQUEST, QUERY_REF, ACCEPT_PROPOSAL)
_ENDINGS = (INFORM, FAILURE, REFUSE, NOT_UNDERSTOOD, CANCEL)
_LET_DOWN = (Code.SILENT, Code.TIMEOUT)
_BLAMELESS = (Code.INVALID_INPUT, Code.OVER_BUDGET, Code.CANCELLED, Code.FORBIDDEN, Code.REJECTED)


@dataclass(frozen=True, slots=True)
class _Order:
    position: int
    at: int
    """By the bus's clock, which no agent can set."""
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
        news = [found for stored in batch if (found := await self._news(stored, member))]
        for stored, message, order in news:
            if stored.position <= self._roster.counted_to:
                continue
            if order:
                self._count(order, message, took=stored.at - order.at)
            elif credit := Credit.of(message):
                self._credit(credit)
        self._roster.counted_to = max(self._roster.counted_to, batch[-1].position)
        oldest = next(iter(self._open.values()), None)
        self._roster.open_from = oldest.position - 1 if oldest else batch[-1].position

    async def _news(
        self, stored: Stored, member: Member
    ) -> tuple[Stored, Message, _Order | None] | None:
        """Credit, or an ending with its order."""
        with contextlib.suppress(FolkmootError):
            signed = parse(Signed, stored.data)
            claim = parse(Envelope, signed.body)
            key = _conversation(claim)
            if key in self._open and claim.performative in _ENDINGS:
                return stored, await member.message(signed), self._open.pop(key)
            if is_credit(claim):
                return stored, await member.message(signed), None
            if _is_order(claim) and subjects.carrier(stored.subject) == claim.sender:
                # The platform's own login published it, and only a verified ending counts.
                order = _Order(stored.position, stored.at, claim.skill, self._owner(claim))
                self._open.setdefault(key, order)
        return None

    def _owner(self, order: Envelope) -> str:
        """Votes and events go to every agent that wants them, so more keys would earn more."""
        listing = self._roster.agents.get(order.recipient)
        to_all = order.performative == QUERY_REF or order.step.startswith((BROADCAST, HANDLER))
        return listing.owner if listing and not to_all else ""

    def _count(self, order: _Order, ending: Message, took: int) -> None:
        if (succeeded := succeeded_by(ending)) is None:
            return
        agent = _conversation(ending.envelope)[1]
        records = self._own(agent, order.skill), self._owners(order.owner, order.skill)
        for record in filter(None, records):
            record.recent = record.form.after_work(succeeded, took)
            record.successes += succeeded
            record.failures += not succeeded

    def _credit(self, credit: Credit) -> None:
        if credit.position <= self._roster.credited_to:
            return
        self._roster.credited_to = credit.position
        for mark in credit.withdrawn:
            if record := self._marked(mark):
                record.recent = record.form.without_mark(mark.score)
        for mark in credit.marks:
            if record := self._marked(mark):
                record.recent = record.form.after_mark(mark.score)

    def _marked(self, mark: Mark) -> Outcomes | None:
        if mark.agent:
            return self._own(mark.agent, mark.skill)
        return self._owners(mark.owner, mark.skill)

    def _own(self, agent: str, skill: str) -> Outcomes | None:
        listing = self._roster.agents.get(agent)
        return listing.skills.get(skill) if listing else None

    def _owners(self, owner: str, skill: str) -> Outcomes | None:
        """Even if its agent has since withdrawn the skill, or left."""
        if not owner:
            return None
        return self._roster.records.setdefault(owner, {}).setdefault(skill, Outcomes())


def seal_standings(roster: Roster, signer: Signer) -> None:
    """Sign the standings as they are now. Nothing may change before the roster is sent."""
    rivals, work = Counter[str](), Counter[str]()
    for listing in roster.agents.values():
        rivals.update(listing.skills.keys())
        work.update({skill: each.successes for skill, each in listing.skills.items()})
    contested = [skill for skill, _ in work.most_common() if rivals[skill] > 1][:MOST_SEALS]
    roster.seals = {skill: seal(signer, skill, roster.offers(skill)) for skill in contested}


def succeeded_by(ending: Message) -> bool | None:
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
