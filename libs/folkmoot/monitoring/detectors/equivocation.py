"""An agent signs two different requests, bids or answers where the protocol allows one."""

from pydantic import Field

from folkmoot.monitoring.detector import Detector, Finding, Findings
from folkmoot.monitoring.detectors._memory import put
from folkmoot.monitoring.observations import Said
from folkmoot.protocols.conversation import journal_key
from folkmoot.protocols.fipa import PROTOCOLS, SAID_ONCE
from folkmoot.wire.content import digest
from folkmoot.wire.subjects import PEOPLE, PLATFORM

_MOST_MOVES = 4096


class Equivocation(Detector):
    """It remembers the latest moves of the users' agents. `verify` checks all of a task's."""

    kinds = ("equivocation",)

    moves: dict[str, tuple[str, int]] = Field(default_factory=dict)
    """By a digest of the move, a digest of what it said, and its position."""

    def said(self, said: Said, /) -> Findings:
        envelope = said.envelope
        agent, what = envelope.sender, SAID_ONCE.get(envelope.performative)
        if agent in PLATFORM or said.owner == PEOPLE or not what:
            return
        if envelope.protocol not in PROTOCOLS or not said.signed.content:  # Control, or erased.
            return
        conversation = f"{journal_key(envelope)} {envelope.conversation}"
        move = f"{agent} {envelope.recipient} {envelope.reply} {what} {conversation}"
        move = digest(move.encode())[:9].hex()
        words = digest(b"%d " % envelope.performative, said.signed.content)[:8].hex()
        first, position = self.moves.get(move) or (words, said.position)
        put(self.moves, move, (first, position), _MOST_MOVES)
        if first == words:
            return
        yield Finding(
            kind="equivocation",
            agent=agent,
            reason=f"{agent} signed two different {what} in one conversation, at positions "
            f"{position} and {said.position}",
            tasks=(envelope.task,),
            messages=(said.id,),
            figures={"first": position, "second": said.position},
        )
