"""Reading what model servers send, which differs by make and by version."""

from typing import TypeVar

from pydantic import BaseModel, Field, ValidationError

from .completion import Completion, Prompt
from .faults import CHECK_URL, Fault

_BYTES_PER_TOKEN = 4

_Reply = TypeVar("_Reply", bound=BaseModel)


class _Part(BaseModel):
    text: str = ""


class _Message(BaseModel):
    content: str | list[_Part] | None = None
    reasoning: str | None = None
    reasoning_content: str | None = None
    refusal: str | None = None


class _Choice(BaseModel):
    message: _Message
    finish_reason: str | None = None


class _Usage(BaseModel):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None


class _Chat(BaseModel):
    choices: list[_Choice] = Field(min_length=1)
    model: str | None = None
    usage: _Usage | None = None


class _Model(BaseModel):
    id: str


class _Models(BaseModel):
    data: list[_Model]


def read_first_model(body: bytes) -> str:
    """The first name in a list of models."""
    models = _read(_Models, body, "a list of models").data
    if not models:
        raise Fault("lists no models", "Load a model on the server, or give the model's name.")
    return models[0].id


def read_completion(body: bytes, prompt: Prompt, model: str) -> Completion:
    """The answer that `model` gave to `prompt`."""
    chat = _read(_Chat, body, "a chat completion")
    choice, usage = chat.choices[0], chat.usage or _Usage()
    message = choice.message
    if message.refusal:
        raise Fault("declined to answer", "Reword the prompt.", said=message.refusal)

    content = message.content or ""
    if isinstance(content, list):
        content = "".join(part.text for part in content)
    reasoning = message.reasoning or message.reasoning_content or ""

    # Budgets are spent in these counts, so a server's zero is taken for a missing one.
    asked, answered = max(usage.prompt_tokens or 0, 0), max(usage.completion_tokens or 0, 0)
    return Completion(
        text=content if content.strip() else reasoning,
        model=chat.model or model,
        input_tokens=asked or _estimate("".join(role + text for role, text in prompt.messages)),
        output_tokens=answered or _estimate(reasoning + content),
        finish_reason=choice.finish_reason or "stop",
        estimated=not (asked and answered),
    )


def _read(shape: type[_Reply], body: bytes, expected: str) -> _Reply:
    try:
        return shape.model_validate_json(body)
    except ValidationError:
        said = body.decode(errors="replace")
        raise Fault(f"sent something other than {expected}", CHECK_URL, said=said) from None


def _estimate(text: str) -> int:
    return len(text.encode()) // _BYTES_PER_TOKEN + 1
