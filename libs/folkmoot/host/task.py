"""A task, as its caller sees it."""

from dataclasses import asdict, dataclass

from folkmoot.v1.envelope_pb2 import INFORM
from folkmoot.v1.journal_pb2 import Ending
from folkmoot.wire.content import Json
from folkmoot.wire.envelope import Message, answers
from folkmoot.wire.errors import Code, FolkmootError

STATES = "queued", "running", "waiting", "parked", "in_doubt", "done", "failed", "cancelled"


@dataclass(frozen=True, slots=True)
class Wait:
    """Something that a task waits for."""

    kind: str
    """`agent`, `approval`, `event`, `time`, `doubt` or `resume`."""
    step: str
    who: tuple[str, ...] = ()
    about: Json = None
    until: int | None = None
    """In milliseconds since 1970."""


@dataclass(frozen=True, slots=True)
class Progress:
    """What a skill said by `ctx.progress`."""

    agent: str
    step: str
    value: Json


@dataclass(frozen=True, slots=True)
class Task:
    """One run of a flow or a skill, at one moment."""

    id: str
    name: str
    """The flow or skill."""
    state: str
    """`queued`, `running`, `waiting`, `parked`, `in_doubt`, `done`, `failed` or `cancelled`."""
    input: Json
    output: Json = None
    """Once it is `done`."""
    error: FolkmootError | None = None
    """Once it has `failed`, or is `cancelled`; and with the code `erased`, once it has been."""
    waits: tuple[Wait, ...] = ()

    @property
    def ended(self) -> bool:
        return self.state in ("done", "failed", "cancelled")


def pending(opening: Message, state: str) -> Task:
    return Task(opening.envelope.task, opening.envelope.skill, state, opening.value)


def erased(opening: Message, ending: Ending) -> Task:
    error = FolkmootError(Code.ERASED, "its content has been erased")
    state = Ending.Name(ending).lower()
    return Task(opening.envelope.task, opening.envelope.skill, state, None, error=error)


def ended_by(opening: Message, answer: Message) -> Task | None:
    """The task as `answer` ends it, or None if that is no answer to `opening`."""
    if not answers(answer, opening):
        return None
    asked = opening.envelope
    if answer.envelope.performative == INFORM:
        return Task(asked.task, asked.skill, "done", opening.value, output=answer.value)
    error = answer.error()
    state = "cancelled" if error.code == Code.CANCELLED else "failed"
    return Task(asked.task, asked.skill, state, opening.value, error=error)


def as_json(task: Task) -> dict[str, Json]:
    return {
        "task": task.id,
        "state": task.state,
        "input": task.input,
        "output": task.output,
        "error": str(task.error) if task.error else None,
        "code": task.error.code if task.error else None,
        **({"data": task.error.data} if task.error and task.error.data is not None else {}),
        **({"waits": [asdict(wait) for wait in task.waits]} if task.waits else {}),
    }
