"""What the auditor leaves on the bus where it has trimmed or erased.

On an empty subject a swap that expects nothing succeeds again, so a late copy of a message would
start its job anew, and an effect would be caused twice. A tombstone keeps the subject taken.
"""

from collections.abc import Sequence

from folkmoot.identity.signing import Signer, id_of
from folkmoot.protocols.machine import Alarm, Turn
from folkmoot.v1.envelope_pb2 import INFORM, Envelope, Signed
from folkmoot.v1.journal_pb2 import Ending, Entry, StoredEntry
from folkmoot.wire.content import encode, pack
from folkmoot.wire.envelope import Draft, Message
from folkmoot.wire.errors import Code, FolkmootError
from folkmoot.wire.subjects import AUDITOR

TRIMMED, ERASED = "trimmed/1", "erased/1"
"""Where an entry names its Machine, a tombstone names one of these."""

_ERASED_OPENING = "folkmoot.erased"


class Buried(FolkmootError):
    """The journal has ended, and only its tombstone is left."""

    def __init__(self, tombstone: Entry) -> None:
        how = "erased" if tombstone.machine == ERASED else "trimmed"
        super().__init__(
            Code.CONFLICT,
            f"this was done in the task {tombstone.task!r}, whose journal has been {how}",
            "It is not done again. If it should be, give it another key.",
        )


def is_tombstone(entry: Entry) -> bool:
    return entry.sender == AUDITOR and entry.machine in (TRIMMED, ERASED)


def tombstone(
    auditor: Signer, kind: str, last: Entry, stored_at: int, answers: Sequence[Signed], now: int
) -> StoredEntry:
    """Stands in for the journal that ends with `last`. A task's own keeps the caller's answer."""
    entry = Entry(
        journal=last.journal,
        task=last.task,
        machine=kind,
        at=now,
        alarm=True,
        outputs=map(id_of, answers),
        ending=last.ending or Ending.CANCELLED,
    )
    signed = auditor.sign(entry, encode(Turn(Alarm(), now, {}).noted()))
    return StoredEntry(entry=signed, outputs=answers, previous_position=stored_at)


def erased_opening(opening: Envelope, ending: Ending) -> Draft:
    """Holds a task's id in place of its opening. It is no request, so it can start nothing."""
    envelope = Envelope(
        recipient=opening.recipient,
        task=opening.task,
        performative=INFORM,
        ontology=_ERASED_OPENING,
        skill=opening.skill,
        trace_id=opening.trace_id,
        sent_at=opening.sent_at,
        labels=opening.labels,
    )
    return Draft(envelope, pack({"version": 1, "ending": ending or Ending.CANCELLED}))


def erased_ending(opening: Message) -> Ending | None:
    """How a task had ended, if its content has been erased."""
    if (opening.envelope.sender, opening.envelope.ontology) != (AUDITOR, _ERASED_OPENING):
        return None
    ending: Ending = opening.value["ending"]
    return ending
