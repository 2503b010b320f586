"""Each agent's standing, from how its work turned out and what feedback said of its answers."""

from collections import Counter, OrderedDict
from collections.abc import Iterable
from dataclasses import dataclass

from folkmoot.identity.signing import Signer
from folkmoot.monitoring import Refused, Said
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
)
from folkmoot.wire.envelope import DELEGATED
from folkmoot.wire.errors import Code
from folkmoot.wire.subjects import PLATFORM

MOST_SEALS = 256
"""As the roster has to fit a message. The skills with most work done come first."""
MOST_ORDERS = 100_000
"""Past this the oldest is forgotten, as some never end: an erased task's, or a shadow question."""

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
        self._open: OrderedDict[tuple[str, str, str, str], _Order] = OrderedDict()

    def hear(self, heard: Iterable[Said | Refused], up_to: int) -> None:
        """The roster changes all at once, so that its counts and its position always agree."""
        for said in heard:
            if isinstance(said, Said):
                self._take(said, new=said.position > self._roster.counted_to)
        self._roster.counted_to = max(self._roster.counted_to, up_to)
        oldest = next(iter(self._open.values()), None)
        self._roster.open_from = oldest.position - 1 if oldest else up_to

    def _take(self, said: Said, *, new: bool) -> None:
        envelope = said.envelope
        if envelope.performative in _ENDINGS:
            if (order := self._open.pop(_conversation(envelope), None)) and new:
                self._count(order, said)
        elif _is_order(envelope):
            order = _Order(said.position, said.at, envelope.skill, self._owner(envelope))
            self._open.setdefault(_conversation(envelope), order)
            if len(self._open) > MOST_ORDERS:
                self._open.popitem(last=False)
        if new and is_credit(envelope) and (credit := Credit.of(said.as_message())):
            self._credit(credit)

    def _owner(self, order: Envelope) -> str:
        """Votes and events go to every agent that wants them, so more keys would earn more."""
        listing = self._roster.agents.get(order.recipient)
        to_all = order.performative == QUERY_REF or order.step.startswith((BROADCAST, HANDLER))
        return listing.owner if listing and not to_all else ""

    def _count(self, order: _Order, ending: Said) -> None:
        if (succeeded := succeeded_by(ending)) is None:
            return
        agent = _conversation(ending.envelope)[1]
        records = self._own(agent, order.skill), self._owners(order.owner, order.skill)
        for record in filter(None, records):
            record.recent = record.form.after_work(succeeded, ending.at - order.at)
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


def succeeded_by(ending: Said) -> bool | None:
    """None if the ending says nothing about the agent."""
    reply = ending.envelope.reply
    if reply and ending.envelope.performative == INFORM:
        return True
    error = ending.as_message().error()
    if not reply:
        return False if error.code in _LET_DOWN else None
    return None if error.code in _BLAMELESS or error.is_answer else False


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
