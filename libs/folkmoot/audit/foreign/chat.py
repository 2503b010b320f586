"""Chat logs. Only the question and the messages are read: a log's labels never become a `Run`."""

import json
import re

from pydantic import AliasChoices, BaseModel, Field, ValidationError

from folkmoot.audit.foreign.run import Part, Run, Step
from folkmoot.wire.content import Json
from folkmoot.wire.errors import Code, FolkmootError

_SHAPE = "A chat log lists messages under `history`, each with `content`, and `name` or `role`."
_LISTS = ("history", "messages")
_PEOPLE = ("human", "user", "system", "developer")
_TOOLS = ("tool", "function")
_PROGRAM = re.compile(r"(?:terminal|code[ _-]?(?:executor|interpreter))$", re.I)
_ASIDE = re.compile(r"(?P<agent>[^(]*\S) \((?P<aside>[^()]+)\)")
"""As in "Planner (thought)" and "Planner (-> Coder)"."""
_EXIT = re.compile(r"(?:the script ran, then exited with unix )?exit ?code:? *(-?\d+)", re.I)
_RAISED = re.compile(r"^(?:Traceback \(most recent call last\)|\w*(?:Error|Exception)\b)", re.M)


class _Message(BaseModel):
    name: str | None = Field(None, validation_alias=AliasChoices("name", "agent", "source"))
    role: str | None = None
    content: Json = Field(None, validation_alias=AliasChoices("content", "text"))
    tool_calls: Json = None

    @property
    def speaker(self) -> tuple[str, str]:
        """Who speaks, and any note on how."""
        speaker = (self.name or "").strip() or (self.role or "").strip()
        noted = _ASIDE.fullmatch(speaker)
        return (noted["agent"], noted["aside"]) if noted else (speaker, "")

    @property
    def text(self) -> str:
        return "\n".join(filter(None, map(_text, (self.content, self.tool_calls))))


def read_chat(documents: list[Json]) -> Run:
    task, listed = _unwrap(documents)
    steps: list[Step] = []
    author = None
    for number, written in enumerate(listed):
        message = _message(number, written)
        (agent, aside), text = message.speaker, message.text
        if message.role in _TOOLS or _PROGRAM.search(agent) or _EXIT.match(text):
            steps.append(Step(agent, text, "outside", _failure(text), "run", author))
            continue
        part: Part = "work"
        if agent.lower() in _PEOPLE:
            part = "outside"
        elif aside or not text.strip() or (not steps and task and task in text):
            part = "direction"
        author = number if part == "work" else author
        steps.append(Step(agent, text, part))
    if all(step.part == "outside" for step in steps):
        raise FolkmootError(Code.INVALID_INPUT, "no agent speaks in it", _SHAPE)
    return Run("chat", tuple(steps), task)


def _unwrap(documents: list[Json]) -> tuple[str, list[Json]]:
    """The question, if it is given apart, and the messages."""
    logs = [
        (each, key) for each in documents if isinstance(each, dict) for key in _LISTS if key in each
    ]
    if not logs:
        return "", documents
    if len(documents) > 1:
        raise FolkmootError(Code.INVALID_INPUT, "it holds several runs", "Give one log a file.")
    log, key = logs[0]
    if not isinstance(log[key], list):
        raise FolkmootError(Code.INVALID_INPUT, f"its `{key}` is not a list", _SHAPE)
    return _text(log.get("question")).strip(), log[key]


def _message(number: int, written: Json) -> _Message:
    try:
        message = _Message.model_validate(written)
    except ValidationError as error:
        place = error.errors()[0]["loc"]
        fault = f"has a `{place[0]}` that is not text" if place else "is not an object"
    else:
        if not message.speaker[0]:
            fault = "names no speaker"
        elif not message.model_fields_set & {"content", "tool_calls"}:
            fault = "has no `content`"
        else:
            return message
    raise FolkmootError(
        Code.INVALID_INPUT, f"it is neither OTLP nor a chat log: message {number} {fault}", _SHAPE
    )


def _text(content: Json) -> str:
    match content:
        case None:
            return ""
        case str(text) | {"text": str(text)}:
            return text
        case list(parts):
            return "\n".join(map(_text, parts))
    return json.dumps(content, ensure_ascii=False)


def _failure(output: str) -> str:
    if ended := _EXIT.match(output):
        return f"exit code {ended[1][:8]}" if ended[1].strip("-0") else ""
    return "an error" if _RAISED.search(output) else ""
