"""Feedback: a caller's word on how a task should have ended, given after it has.

It is a notice that names the task, and that no job takes. So it stands in the task's record, and
goes when that is erased, while nothing that the task decided rests on it.
"""

import contextlib
from dataclasses import dataclass
from typing import Self

from pydantic import BaseModel, Field, ValidationError, model_validator

from folkmoot.v1.envelope_pb2 import INFORM, Envelope
from folkmoot.wire.content import Json, pack, unpack
from folkmoot.wire.envelope import CALLER, SUBJECT, UNTRUSTED, Draft, Message
from folkmoot.wire.errors import Code, FolkmootError
from folkmoot.wire.subjects import CALLERS, MONITOR, OPERATOR

FEEDBACK = "folkmoot.feedback"
"""The message's ontology, and the type of the CloudEvent that leads to one."""


class Outcome(BaseModel, strict=True, extra="forbid", frozen=True):
    """The truth about a task, as a caller tells it."""

    expected: Json = Field(None, description="The right output, or some of its fields.")
    right: bool | None = Field(None, description="Whether the output was right.")
    score: float | None = Field(None, ge=0, le=1, description="How good it was, from 0 to 1.")
    note: str = Field("", max_length=4096)

    @classmethod
    def read(cls, said: Json) -> Self:
        try:
            return cls.model_validate(said)
        except ValidationError as error:
            fault = error.errors()[0]
            field = f"{fault['loc'][0]!s:.100}: " if fault["loc"] else ""
            what = fault["msg"].removeprefix("Value error, ")
            raise FolkmootError(
                Code.INVALID_INPUT,
                f"the feedback does not fit: {field}{what}",
                "Give `expected`, `right` or a `score` from 0 to 1.",
            ) from None

    @model_validator(mode="after")
    def _says_one_thing(self) -> Self:
        if self.right is not None and self.score is not None:
            raise ValueError("it has both `right` and `score`")
        if self.expected is None and self.right is None and self.score is None:
            raise ValueError("it says nothing of the outcome")
        return self

    def score_of(self, output: Json) -> float:
        if self.score is not None:
            return float(self.score)
        return float(agrees(output, self.expected) if self.right is None else self.right)


@dataclass(frozen=True, slots=True)
class Feedback:
    """What was said of a task's outcome. The latest revision stands."""

    task: str
    revision: int
    """Counts from 1."""
    by: str
    """`operator`, or a gateway token's name."""
    at: int
    """In milliseconds since 1970."""
    score: float
    """From 0 for wrong to 1 for right."""
    expected: Json = None
    note: str = ""
    event: str = ""
    """The gateway's key for the event that brought it, if one did."""
    repeat: bool = False
    """It had been said before, and nothing was added."""

    @classmethod
    def of(cls, message: Message) -> Self | None:
        """None for any other message, and once its content has been erased."""
        said, value = message.envelope, message.value
        if not (is_feedback(said) and isinstance(value, dict) and value.get("version") == 1):
            return None
        told = (value[name] for name in ("score", "expected", "note", "event"))
        return cls(said.task, value["revision"], said.labels[CALLER], said.sent_at, *told)

    def draft(self, opening: Message, corrected: Message | None) -> Draft:
        """Its causes are the task's opening, and then the feedback that it replaces."""
        asked = opening.envelope
        labels = {CALLER: self.by} | ({} if self.by == OPERATOR else {UNTRUSTED: "true"})
        envelope = Envelope(
            recipient=MONITOR,
            task=self.task,
            performative=INFORM,
            ontology=FEEDBACK,
            skill=asked.skill,
            causes=[opening.id, *([corrected.id] if corrected else ())],
            trace_id=asked.trace_id,
            sent_at=self.at,
            labels=labels | ({SUBJECT: asked.labels[SUBJECT]} if SUBJECT in asked.labels else {}),
        )
        fields = "revision", "score", "expected", "note", "event"
        return Draft(envelope, pack({"version": 1, **{f: getattr(self, f) for f in fields}}))


def is_feedback(said: Envelope) -> bool:
    """An agent can sign the same words, and they mean nothing."""
    return said.sender in CALLERS and said.ontology == FEEDBACK and not said.protocol


def agrees(answer: Json, expected: Json) -> bool:
    """Whether an answer is the expected one. Of a map, only the fields that are expected count."""
    if isinstance(answer, str) and isinstance(expected, str):
        return answer.strip() == expected.strip()
    answer, expected = _spelled_by(answer), _spelled_by(expected)
    match answer, expected:
        case dict(), dict() if expected:
            return all(key in answer and agrees(answer[key], expected[key]) for key in expected)
        case list(), list():
            return len(answer) == len(expected) and all(map(agrees, answer, expected))
    return isinstance(answer, bool) == isinstance(expected, bool) and bool(answer == expected)


def _spelled_by(value: Json) -> Json:
    """A cell of a table is text, and so is a model's number."""
    with contextlib.suppress(FolkmootError):
        return unpack(value.encode(errors="replace")) if isinstance(value, str) else value
    return value
