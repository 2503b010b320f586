"""A task as A2A shows it. Nothing else is stored: a caller's context is kept in the task's id."""

import re

from a2a.utils.errors import InvalidParamsError

from folkmoot.host.task import Task
from folkmoot.wire.content import Json, encode, token
from folkmoot.wire.envelope import error_as_json
from folkmoot.wire.parts import parts_of

INPUT_REQUIRED = "TASK_STATE_INPUT_REQUIRED"
MAX_CONTEXT = 120

_STATES = {
    "queued": "TASK_STATE_SUBMITTED",
    "done": "TASK_STATE_COMPLETED",
    "failed": "TASK_STATE_FAILED",
    "cancelled": "TASK_STATE_CANCELED",
}
_UNSAFE = re.compile(r"[^\w.-]", re.ASCII)
_WITH_CONTEXT = re.compile(r"[^:]+:[\w.-]+~[0-9a-f]{16}@(.+)", re.ASCII)


def id_for(message: str, context: str, flow: str, input: Json) -> str:
    """A message that is sent again is the same task."""
    if len(context) > MAX_CONTEXT or not context.isprintable():
        raise InvalidParamsError(f"message.contextId: {MAX_CONTEXT} printable characters at most")
    asked = token(message, flow, encode(input).decode())
    return f"{_UNSAFE.sub('_', message[:48])}~{asked[:16]}{f'@{context}' if context else ''}"


def context_of(task: str) -> str:
    given = _WITH_CONTEXT.fullmatch(task)
    return given[1] if given else token(task)


def state_of(task: Task) -> str:
    """The caller is asked for input only if its own token can give the approval."""
    return INPUT_REQUIRED if task.waits else _STATES.get(task.state, "TASK_STATE_WORKING")


def shown(task: Task, *, artifacts: bool = True) -> Json:
    return {
        "id": task.id,
        "contextId": context_of(task.id),
        "status": _status(task),
        "metadata": {"skill": task.name},
        **({"artifacts": _artifacts(task)} if artifacts else {}),
    }


def updates(task: Task) -> list[Json]:
    """What a stream says when a task has changed."""
    made = [{"artifact": each, "lastChunk": True, **_place(task)} for each in _artifacts(task)]
    status = {"statusUpdate": {"status": _status(task), **_place(task)}}
    return [*({"artifactUpdate": each} for each in made), status]


def _status(task: Task) -> Json:
    if task.error:
        parts = [{"text": str(task.error)}, *parts_of(error_as_json(task.error))]
    elif task.waits:
        asked = [{"step": each.step, "about": each.about} for each in task.waits]
        parts = [{"text": "Do you approve? Answer yes or no."}, *parts_of({"approvals": asked})]
    else:
        return {"state": state_of(task)}
    message = {"messageId": token(task.id, encode(parts).decode()), "role": "ROLE_AGENT"}
    return {"state": state_of(task), "message": {**message, **_place(task), "parts": parts}}


def _artifacts(task: Task) -> list[Json]:
    output = {"artifactId": "output", "parts": parts_of(task.output)}
    return [output] if task.state == "done" else []


def _place(task: Task) -> Json:
    return {"taskId": task.id, "contextId": context_of(task.id)}
