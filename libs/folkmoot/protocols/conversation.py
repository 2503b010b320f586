"""One party's view of one conversation, and which journal a message belongs to."""

import re
from dataclasses import dataclass, replace

from folkmoot.protocols.budget import Cost
from folkmoot.protocols.fipa import (
    CANCELLED,
    CLOSED,
    INITIATOR,
    PARTICIPANT,
    PROTOCOLS,
    START,
    Party,
    Protocol,
    Stage,
)
from folkmoot.protocols.machine import OutOfTurn
from folkmoot.v1.envelope_pb2 import (
    FAILURE,
    INFORM,
    NOT_UNDERSTOOD,
    REFUSE,
    Budget,
    Envelope,
    Performative,
)
from folkmoot.wire.content import pack, token
from folkmoot.wire.envelope import Draft, Message, act, error_as_json
from folkmoot.wire.errors import Code, FolkmootError

ERROR = "folkmoot.error"
CONTROL = "folkmoot-control"
"""A word straight to a job, outside any conversation. A request steers it, and is an operator's or
passed on by the job above. An inform is from another member of its sitting."""
CANCEL_JOB, PAUSE_JOB, RESUME_JOB = "folkmoot.cancel", "folkmoot.pause", "folkmoot.resume"
REVOKED = "folkmoot.revoked"
"""The registrar's word that the agent which it names will never answer."""
QUARANTINED = "folkmoot.quarantined"
"""The monitor's word to a vote, that it is to wait no longer for the agent which it names."""

_MOST_MOVES = 6
_NAMED = re.compile(r"([0-9a-f]{32})\.\d+")


def journal_key(envelope: Envelope) -> str:
    """The recipient's journal for a message.

    A reply goes to the journal that named the conversation. Anything else goes to one that is
    derived from its sender, so that no agent can open, or squat on, another's.
    """
    if (envelope.reply or envelope.protocol == CONTROL) and (
        named := _NAMED.fullmatch(envelope.conversation)
    ):
        return named[1]
    return token(envelope.sender, envelope.task, envelope.conversation)


@dataclass(eq=False, slots=True)
class Conversation:
    id: str
    protocol: Protocol
    side: Party
    peer: str
    skill: str
    step: str
    attempt: int
    stage: Stage = START
    grant: Budget | None = None
    """What the peer was handed, once it has been."""
    heard: int = 0
    finished: bool = False
    """The participant has said its last word, perhaps after a cancel, and left no work going."""
    steerable: bool = False
    """The peer's job may have steps of its own to pause."""

    @classmethod
    def opened_by(cls, envelope: Envelope) -> "Conversation":
        if envelope.reply:
            raise OutOfTurn("it answers a conversation that was never begun")
        if envelope.protocol not in PROTOCOLS:
            raise OutOfTurn(f"the protocol {envelope.protocol[:64]!r} is not spoken here")
        return cls(
            envelope.conversation,
            PROTOCOLS[envelope.protocol],
            PARTICIPANT,
            envelope.sender,
            envelope.skill,
            envelope.step,
            envelope.attempt,
        )

    @property
    def live(self) -> bool:
        return self.stage not in (CLOSED, CANCELLED)

    def may_say(self, performative: Performative) -> bool:
        return self.protocol.after(self.stage, self.side, performative) is not None

    def say(self, performative: Performative) -> Envelope:
        """Make a move, and address the envelope for it."""
        self._move(self.side, performative)
        return Envelope(
            recipient=self.peer,
            conversation=self.id,
            reply=self.side is PARTICIPANT,
            protocol=self.protocol.name,
            performative=performative,
            skill=self.skill,
            step=self.step,
            attempt=self.attempt,
        )

    def hear(self, envelope: Envelope) -> None:
        """Take the peer's move, or raise `OutOfTurn`."""
        if envelope.sender != self.peer:
            raise OutOfTurn(f"{envelope.sender} is no party to this conversation")
        if (envelope.protocol, envelope.skill) != (self.protocol.name, self.skill):
            raise OutOfTurn("the conversation began with another protocol or skill")
        if self.heard >= _MOST_MOVES:
            raise OutOfTurn("the conversation has gone on longer than its protocol can")
        self._move(PARTICIPANT if envelope.reply else INITIATOR, envelope.performative)
        self.heard += 1
        if envelope.reply and envelope.performative in (INFORM, FAILURE, REFUSE):
            self.finished = not envelope.spent.left_work

    def charge(self, answer: Message) -> Cost:
        """What the peer says that it spent, but no more than it was handed."""
        return Cost() if self.grant is None or self.live else Cost.reported(answer, self.grant)

    def broken_off(self, word: Message) -> Message:
        """Close it on the registrar's word, which the script hears as the peer's failure."""
        self.stage, self.finished = CLOSED, True
        error = FolkmootError(Code.FORBIDDEN, f"{self.peer} has been revoked")
        envelope = Envelope(
            sender=self.peer, conversation=self.id, reply=True, performative=FAILURE
        )
        envelope.spent.CopyFrom(Cost.forfeited(self.grant).as_spent())
        return replace(word, envelope=envelope, value=error_as_json(error))

    def _move(self, party: Party, performative: int) -> None:
        stage = self.protocol.after(self.stage, party, performative)
        if stage is None:
            raise OutOfTurn(
                f"the {party.value} may not say {act(performative)} "
                f"when a {self.protocol.name} {self.stage.value}"
            )
        self.stage = stage


def control(word: str, recipient: str, key: str) -> Envelope:
    """Addresses a word to the job with that key."""
    return Envelope(
        recipient=recipient,
        conversation=f"{key}.0",
        protocol=CONTROL,
        performative=Performative.REQUEST,
        ontology=word,
    )


def is_word(envelope: Envelope) -> bool:
    """Whether it is from one member of a sitting to another."""
    return (envelope.protocol, envelope.performative, envelope.reply) == (CONTROL, INFORM, False)


def not_understood(message: Message, reason: FolkmootError, now: int) -> Draft:
    """The answer to a message that was out of turn."""
    heard = message.envelope
    envelope = Envelope(
        recipient=heard.sender,
        task=heard.task,
        conversation=heard.conversation,
        reply=not heard.reply,
        protocol=heard.protocol,
        performative=NOT_UNDERSTOOD,
        ontology=ERROR,
        skill=heard.skill,
        step=heard.step,
        causes=[message.id],
        trace_id=heard.trace_id,
        sent_at=now,
    )
    return Draft(envelope, pack(error_as_json(reason)))
