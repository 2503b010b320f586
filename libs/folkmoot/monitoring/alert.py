"""An alert, as the monitor signs it.

It holds figures and ids, and no content. What it quotes of a task goes in a message of its own that
names the task, and so is erased with it.
"""

from typing import Literal, Self

from pydantic import BaseModel

from folkmoot.monitoring.detector import Series
from folkmoot.v1.envelope_pb2 import Envelope
from folkmoot.wire import subjects
from folkmoot.wire.content import Json
from folkmoot.wire.envelope import Draft, notice
from folkmoot.wire.errors import Code, FolkmootError
from folkmoot.wire.subjects import MONITOR, OPERATOR

ALERTS = subjects.message(OPERATOR, MONITOR)
ALERT, QUOTE, CLEAR = "folkmoot.alert", "folkmoot.alert-quote", "folkmoot.alert-clear"

_VERSION = 1


class Alert(BaseModel, frozen=True):
    """What the monitor found, and what it did. Each change is signed as a new revision."""

    id: str
    kind: str
    agent: str
    owner: str = ""
    skill: str = ""
    state: Literal["open", "cleared"] = "open"
    reason: str
    actions: tuple[str, ...] = ()
    """What its policy has done, besides alerting."""
    note: str = ""
    """Why an action has no effect, or why the alert was cleared."""
    at: int
    """When it was raised, in milliseconds since 1970."""
    changed: int
    revision: int = 1
    position: int = 0
    """Of this revision in the message stream, once the record has it."""
    findings: int = 1
    """How many it stood for, when this revision was signed."""
    relapses: int = 0
    task: str = ""
    others: tuple[str, ...] = ()
    tasks: tuple[str, ...] = ()
    messages: tuple[str, ...] = ()
    figures: dict[str, float] = {}
    series: Series | None = None
    quotes: dict[str, Json] = {}
    """By task. A quote that has been erased is None."""

    @classmethod
    def read(cls, value: Json) -> Self:
        if value.get("version") != _VERSION:
            what = "an alert was signed by a later release"
            raise FolkmootError(Code.MALFORMED, what, "Upgrade Folkmoot.")
        return cls.model_validate(value)

    def draft(self) -> Draft:
        said = {"version": _VERSION, **self.model_dump(exclude={"position"})}
        said["quotes"] = dict.fromkeys(self.quotes)
        return notice(OPERATOR, ALERT, said, self.changed)

    def quoting(self, task: str, quote: Json) -> Draft:
        draft = notice(
            OPERATOR, QUOTE, {"version": _VERSION, "alert": self.id, "quote": quote}, self.at
        )
        draft.envelope.task = task
        return draft


def is_alert(said: Envelope) -> bool:
    return said.ontology == ALERT and said.sender == MONITOR


def clearing(id: str, now: int) -> Draft:
    """For the operator to sign."""
    return notice(MONITOR, CLEAR, {"version": _VERSION, "alert": id}, now)
