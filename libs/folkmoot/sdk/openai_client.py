"""`ctx.model`: OpenAI's own client, whose requests go to a `Chat` and not to a socket."""

import contextlib
from collections.abc import AsyncGenerator, AsyncIterator
from typing import Any

import httpx2
import openai

from folkmoot.sdk.briefing import briefed
from folkmoot.sdk.chat import Chat
from folkmoot.sdk.work import Work
from folkmoot.wire.content import Json, decode, encode
from folkmoot.wire.errors import Code, FolkmootError


def openai_client(work: Work) -> openai.AsyncOpenAI:
    return _Client(
        base_url="http://folkmoot.invalid/v1",
        api_key="unused",
        max_retries=0,
        http_client=httpx2.AsyncClient(transport=_Transport(work), trust_env=False),
    )


class _Client(openai.AsyncOpenAI):
    async def request(self, *arguments: Any, **options: Any) -> Any:
        """An error such as `over_budget` keeps its code, and is not taken for the network's."""
        try:
            return await super().request(*arguments, **options)
        except openai.APIConnectionError as error:
            if isinstance(error.__cause__, FolkmootError):
                raise error.__cause__ from None
            raise


class _Transport(httpx2.AsyncBaseTransport):
    def __init__(self, work: Work) -> None:
        self._work = work

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        if (request.method, request.url.path) != ("POST", "/v1/chat/completions"):
            raise FolkmootError(
                Code.BAD_CONFIG,
                f"ctx.model serves chat completions, and not {request.url.path}",
                "Have the library use the chat completions API.",
            )
        body = decode(await request.aread())
        model, stream = body.pop("model"), body.pop("stream", False)
        wants_usage = (body.pop("stream_options", None) or {}).get("include_usage", False)
        chat = Chat(self._work, model, briefed(body, self._work.brief))
        if not stream:
            return httpx2.Response(200, json=await chat.whole())
        headers = {"content-type": "text/event-stream"}
        return httpx2.Response(200, headers=headers, stream=_Events(chat, model, wants_usage))


class _Events(httpx2.AsyncByteStream):
    """The first choice's text as it is written, and then all the rest."""

    def __init__(self, chat: Chat, model: str, wants_usage: bool) -> None:
        self._model = model
        self._events = self._write(chat, wants_usage)

    def __aiter__(self) -> AsyncIterator[bytes]:
        return self._events

    async def aclose(self) -> None:
        await self._events.aclose()

    async def _write(self, chat: Chat, wants_usage: bool) -> AsyncGenerator[bytes]:
        yield self._event([{"index": 0, "delta": {"role": "assistant", "content": ""}}])
        async with contextlib.aclosing(chat.pieces()) as pieces:
            async for text in pieces:
                yield self._event([{"index": 0, "delta": {"content": text}}])
        for choice in chat.reply["choices"]:
            delta = dict(choice["message"])
            if choice["index"] == 0:
                del delta["role"], delta["content"]
            if calls := delta.get("tool_calls"):
                delta["tool_calls"] = [{**call, "index": n} for n, call in enumerate(calls)]
            rest = {key: value for key, value in choice.items() if key != "message"}
            yield self._event([{**rest, "delta": delta}])
        if wants_usage:
            yield self._event([], usage=chat.reply["usage"])
        yield b"data: [DONE]\n\n"

    def _event(self, choices: list[Json], **more: Json) -> bytes:
        head = {"id": "chatcmpl", "object": "chat.completion.chunk", "created": 0}
        chunk = {**head, "model": self._model, "choices": choices, **more}
        return b"data: " + encode(chunk) + b"\n\n"
