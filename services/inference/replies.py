"""An answer in OpenAI's shapes: whole, or as a stream of events."""

import contextlib
import time
import uuid
from collections.abc import AsyncGenerator, AsyncIterator, Callable
from typing import TypeAlias

from folkmoot.wire.content import Json, encode

from .model import Answer
from .request import ChatRequest

Extra: TypeAlias = Callable[[Answer], Json]
"""Gives the fields that a reply has beyond OpenAI's."""


async def completion(chat: ChatRequest, writing: AsyncIterator[str | Answer], extra: Extra) -> Json:
    (answer,) = [each async for each in writing if isinstance(each, Answer)]
    message = {"role": "assistant", "content": answer.text}
    choice = {"index": 0, "message": message, "finish_reason": answer.finish_reason}
    head = _head(chat, "chat.completion")
    return {**head, "choices": [choice], "usage": _usage(answer), **extra(answer)}


async def events(
    chat: ChatRequest, piece: str | Answer, writing: AsyncGenerator[str | Answer], extra: Extra
) -> AsyncIterator[bytes]:
    """`piece` is the first that `writing` gave."""
    head = _head(chat, "chat.completion.chunk")

    def event(delta: Json, finish_reason: str | None = None) -> bytes:
        choice = {"index": 0, "delta": delta, "finish_reason": finish_reason}
        return _event({**head, "choices": [choice]})

    async with contextlib.aclosing(writing):
        yield event({"role": "assistant", "content": ""})
        while isinstance(piece, str):
            yield event({"content": piece})
            piece = await anext(writing)
    head |= extra(piece)
    yield event({}, piece.finish_reason)
    if chat.stream_options.include_usage:
        yield _event({**head, "choices": [], "usage": _usage(piece)})
    yield b"data: [DONE]\n\n"


def _event(chunk: Json) -> bytes:
    return b"data: " + encode(chunk) + b"\n\n"


def _head(chat: ChatRequest, kind: str) -> Json:
    id = f"chatcmpl-{uuid.uuid4().hex}"
    return {"id": id, "object": kind, "created": int(time.time()), "model": chat.model}


def _usage(answer: Answer) -> Json:
    return {
        "prompt_tokens": answer.input_tokens,
        "completion_tokens": answer.output_tokens,
        "total_tokens": answer.input_tokens + answer.output_tokens,
        "prompt_tokens_details": {"cached_tokens": answer.cached_tokens},
    }
