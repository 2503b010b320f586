"""The FIPA interaction protocols, as tables of legal moves that bind both parties alike."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum

from folkmoot.v1.envelope_pb2 import (
    ACCEPT_PROPOSAL,
    AGREE,
    CANCEL,
    CFP,
    FAILURE,
    INFORM,
    NOT_UNDERSTOOD,
    PROPOSE,
    QUERY_IF,
    QUERY_REF,
    REFUSE,
    REJECT_PROPOSAL,
    REQUEST,
)


class Party(Enum):
    __hash__ = object.__hash__  # An Enum's own is Python code, and every move looks one up.

    INITIATOR = "initiator"
    PARTICIPANT = "participant"


class Stage(Enum):
    __hash__ = object.__hash__

    START = "has not begun"
    CALLED = "awaits a proposal"
    PROPOSED = "awaits the award"
    ASKED = "awaits an answer"
    AGREED = "awaits the agreed answer"
    CLOSED = "is closed"
    CANCELLED = "was cancelled"


INITIATOR, PARTICIPANT = Party
START, CALLED, PROPOSED, ASKED, AGREED, CLOSED, CANCELLED = Stage


@dataclass(frozen=True, slots=True)
class Protocol:
    name: str
    moves: Mapping[tuple[Stage, Party, int], Stage]

    def after(self, stage: Stage, party: Party, performative: int) -> Stage | None:
        """Where a move leads, or None if it is out of turn.

        Cancelling and `not-understood` are common to every protocol. A cancel may overtake or
        cross any other move, so a cancelled conversation still takes those, to no effect.
        """
        if (party, performative) == (INITIATOR, CANCEL):
            return CLOSED if stage is CLOSED else CANCELLED
        if performative == NOT_UNDERSTOOD and stage is not START:
            return CLOSED if party is PARTICIPANT and stage is not CANCELLED else stage
        if stage is CANCELLED:
            known = any(move[1:] == (party, performative) for move in self.moves)
            return CANCELLED if known else None
        return self.moves.get((stage, party, performative))


_ANSWERING: Mapping[tuple[Stage, Party, int], Stage] = {
    (ASKED, PARTICIPANT, AGREE): AGREED,
    (ASKED, PARTICIPANT, REFUSE): CLOSED,
    (ASKED, PARTICIPANT, INFORM): CLOSED,
    (ASKED, PARTICIPANT, FAILURE): CLOSED,
    (AGREED, PARTICIPANT, INFORM): CLOSED,
    (AGREED, PARTICIPANT, FAILURE): CLOSED,
    (CLOSED, PARTICIPANT, AGREE): CLOSED,  # Overtaken by the answer.
}

FIPA_REQUEST = Protocol("fipa-request", {(START, INITIATOR, REQUEST): ASKED, **_ANSWERING})

FIPA_QUERY = Protocol(
    "fipa-query",
    {(START, INITIATOR, QUERY_REF): ASKED, (START, INITIATOR, QUERY_IF): ASKED, **_ANSWERING},
)

FIPA_CONTRACT_NET = Protocol(
    "fipa-contract-net",
    {
        (START, INITIATOR, CFP): CALLED,
        (CALLED, PARTICIPANT, PROPOSE): PROPOSED,
        (CALLED, PARTICIPANT, REFUSE): CLOSED,
        (PROPOSED, INITIATOR, REJECT_PROPOSAL): CLOSED,
        (PROPOSED, INITIATOR, ACCEPT_PROPOSAL): ASKED,
        (ASKED, PARTICIPANT, INFORM): CLOSED,
        (ASKED, PARTICIPANT, FAILURE): CLOSED,
    },
)

PROTOCOLS = {each.name: each for each in (FIPA_REQUEST, FIPA_QUERY, FIPA_CONTRACT_NET)}

SAID_ONCE = {
    **dict.fromkeys((REQUEST, QUERY_IF, QUERY_REF, CFP), "requests"),
    **dict.fromkeys((ACCEPT_PROPOSAL, REJECT_PROPOSAL), "rulings on a bid"),
    **dict.fromkeys((INFORM, FAILURE, REFUSE), "answers"),
    PROPOSE: "bids",
}
"""The moves that a party may sign only one of in a conversation."""
