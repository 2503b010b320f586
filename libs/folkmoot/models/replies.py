"""Reading what model servers send, which differs by make and by version."""

import math
from typing import Annotated, TypeVar

from pydantic import AfterValidator, BaseModel, Field, ValidationError

from folkmoot.wire.content import Json, as_text, encode

from .faults import CHECK_URL, Fault

_BYTES_PER_TOKEN = 4
_IMPOSSIBLE = -9999.0
"""The log-probability that OpenAI and vLLM give to a token with no chance."""

_Reply = TypeVar("_Reply", bound=BaseModel)


def _finite(logprob: float | None) -> float:
    return logprob if logprob is not None and math.isfinite(logprob) else _IMPOSSIBLE


class _Part(BaseModel):
    text: str = ""


class _Function(BaseModel):
    name: str
    arguments: str | dict[str, Json] | None = None


class _ToolCall(BaseModel):
    id: str | None = None
    function: _Function


class _Message(BaseModel):
    content: str | list[_Part] | None = None
    reasoning: str | None = None
    reasoning_content: str | None = None
    refusal: str | None = None
    tool_calls: list[_ToolCall] | None = None


class _Alternative(BaseModel):
    token: str
    logprob: Annotated[float | None, AfterValidator(_finite)] = _IMPOSSIBLE
    bytes: list[int] | None = None


class _Token(_Alternative):
    top_logprobs: list[_Alternative] | None = []


class _Logprobs(BaseModel):
    content: list[_Token] | None = None


class _Choice(BaseModel):
    message: _Message
    finish_reason: str | None = None
    logprobs: _Logprobs | None = None


class _PromptDetails(BaseModel):
    cached_tokens: int | None = None


class _Handoff(BaseModel):
    handle: str
    summary: list[int]
    latent: int


class _Usage(BaseModel):
    prompt_tokens_details: _PromptDetails | None = None
    prompt_tokens: int | None = Field(default=None, lt=2**40)
    completion_tokens: int | None = Field(default=None, lt=2**40)
    estimated: bool = False


class _Chat(BaseModel):
    choices: list[_Choice] = Field(min_length=1)
    id: str | None = None
    created: float | None = Field(default=None, ge=0, lt=2**62)
    model: str | None = None
    usage: _Usage | None = None
    handoff: _Handoff | None = None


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


def read_chat(reply: bytes | Json, request: Json) -> Json:
    """The reply as a `chat.completion` with nothing left out, and only what JSON can carry."""
    chat = _read(_Chat, reply, "a chat completion")
    turn, usage = len(request["messages"]), chat.usage or _Usage()
    choices = [_choice(choice, index, turn) for index, choice in enumerate(chat.choices)]

    # Budgets are spent in these counts, so a server's zero is taken for a missing one.
    asked, answered = max(usage.prompt_tokens or 0, 0), max(usage.completion_tokens or 0, 0)
    counted = answered > 0 or bool(chat.handoff and chat.handoff.latent)  # That decodes nothing.
    if not counted:
        answered = _bytes([choice["message"] for choice in choices]) // _BYTES_PER_TOKEN + 1
    cached = (usage.prompt_tokens_details or _PromptDetails()).cached_tokens or 0
    return {
        "id": chat.id or "chatcmpl",
        "object": "chat.completion",
        "created": int(chat.created or 0),
        "model": chat.model or request["model"],
        "choices": choices,
        "usage": _usage(
            asked or prompt_bytes(request) // _BYTES_PER_TOKEN + 1,
            answered,
            min(max(cached, 0), asked),
            usage.estimated or not (asked and counted),
        ),
        **({"handoff": chat.handoff.model_dump()} if chat.handoff else {}),
    }


def merged(chat: Json, more: Json) -> Json:
    """Two replies to one prompt, as one with the choices and the cost of both."""
    choices = [{**each, "index": n} for n, each in enumerate(chat["choices"] + more["choices"])]
    one, other = chat["usage"], more["usage"]
    usage = _usage(
        one["prompt_tokens"] + other["prompt_tokens"],
        one["completion_tokens"] + other["completion_tokens"],
        cached_tokens(chat) + cached_tokens(more),
        one["estimated"] or other["estimated"],
    )
    return {**chat, "choices": choices, "usage": usage}


def cached_tokens(chat: Json) -> int:
    """How much of the prompt the server says that it had computed before."""
    return int(chat["usage"].get("prompt_tokens_details", {}).get("cached_tokens", 0))


def prompt_bytes(request: Json) -> int:
    """The size of what the model has to read."""
    tools = request.get("tools")
    return _bytes(request["messages"]) + (len(encode(tools)) if tools else 0)


def _bytes(messages: list[Json]) -> int:
    return len(encode([list(message.values()) for message in messages]))


def _choice(choice: _Choice, index: int, turn: int) -> Json:
    said = choice.message
    if said.refusal:
        raise Fault("declined to answer", "Reword the prompt.", said=said.refusal)
    content = said.content
    if isinstance(content, list):
        content = "".join(part.text for part in content)
    message: Json = {"role": "assistant", "content": content}
    if reasoning := said.reasoning or said.reasoning_content:
        message["reasoning"] = reasoning
    if said.tool_calls:
        message["tool_calls"] = [
            _tool_call(call, f"call_{turn}_{n}") for n, call in enumerate(said.tool_calls)
        ]
    return {
        "index": index,
        "message": message,
        "finish_reason": choice.finish_reason or "stop",
        "logprobs": choice.logprobs and choice.logprobs.model_dump(),
    }


def _tool_call(call: _ToolCall, spare_id: str) -> Json:
    arguments = call.function.arguments or {}
    text = as_text(arguments)
    function = {"name": call.function.name, "arguments": text}
    return {"id": call.id or spare_id, "type": "function", "function": function}


def _usage(asked: int, answered: int, cached: int, estimated: bool) -> Json:
    return {
        "prompt_tokens": asked,
        "completion_tokens": answered,
        "total_tokens": asked + answered,
        "estimated": estimated,
        **({"prompt_tokens_details": {"cached_tokens": cached}} if cached else {}),
    }


def _read(shape: type[_Reply], reply: bytes | Json, expected: str) -> _Reply:
    try:
        if isinstance(reply, bytes):
            return shape.model_validate_json(reply)
        return shape.model_validate(reply)
    except ValidationError:
        said = reply.decode(errors="replace") if isinstance(reply, bytes) else str(reply)
        raise Fault(f"sent something other than {expected}", CHECK_URL, said=said) from None
