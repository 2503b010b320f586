"""Credit: what a task's feedback says of each agent that answered in it.

The auditor works it out, as it alone still has the answers when feedback comes late, and tells the
monitor. So the monitor need remember no task.
"""

from typing import Literal, Self

from pydantic import BaseModel, ValidationError

from folkmoot.v1.envelope_pb2 import Envelope
from folkmoot.wire.content import Json
from folkmoot.wire.envelope import Draft, Message, notice
from folkmoot.wire.subjects import AUDITOR, MONITOR

CREDIT = "folkmoot.credit"


class Mark(BaseModel, frozen=True):
    """A task gives each agent one for a skill, and each owner one, however many agents it has."""

    owner: str
    agent: str = ""
    """Empty in an owner's mark."""
    skill: str
    score: int
    """From 0 for wrong to 1000 for right."""
    step: str = ""
    message: str = ""
    """The id of the answer, or of the last of several."""
    answer: Json = None
    """The part of it that was judged, or that part's digest if it is long."""

    @property
    def record(self) -> tuple[str, str, str]:
        return self.owner, self.agent, self.skill


class Credit(BaseModel, frozen=True):
    version: Literal[1]
    position: int
    """The feedback's, in the message stream. By it a repeat is known."""
    revision: int
    marks: tuple[Mark, ...] = ()
    withdrawn: tuple[Mark, ...] = ()
    """Those of the revision before."""

    @classmethod
    def of(cls, message: Message) -> Self | None:
        """None for any other message, and once its content has been erased."""
        try:
            return cls.model_validate(message.value) if is_credit(message.envelope) else None
        except ValidationError:
            return None

    def draft(self, feedback: Message, now: int) -> Draft:
        """It names the task, and so stands in its record and is erased with it."""
        draft = notice(MONITOR, CREDIT, self.model_dump(exclude_defaults=True), now)
        given = feedback.envelope
        draft.envelope.MergeFrom(
            Envelope(
                task=given.task,
                skill=given.skill,
                causes=[feedback.id],
                trace_id=given.trace_id,
                labels=given.labels,
            )
        )
        return draft


def is_credit(said: Envelope) -> bool:
    return said.sender == AUDITOR and said.ontology == CREDIT
