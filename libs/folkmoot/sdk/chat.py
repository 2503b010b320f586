"""The one way to a model: through the journal, the budget, and the model's fallbacks."""

import asyncio
import contextlib
import logging
from collections.abc import AsyncGenerator
from dataclasses import asdict

from folkmoot.models import Completion, OnText, cached_tokens, read_chat, recover_tool_calls
from folkmoot.protocols.budget import Cost
from folkmoot.sdk.handoff import Thought, with_pass
from folkmoot.sdk.metering import cost_of, reserved
from folkmoot.sdk.trial import seeded, stand_in
from folkmoot.sdk.work import Work
from folkmoot.v1.journal_pb2 import Call
from folkmoot.wire.content import Json, pack
from folkmoot.wire.errors import Code, FolkmootError

log = logging.getLogger(__name__)


class _Abandoned(Exception):
    """Nobody reads the stream any more."""


class Chat:
    """One call. `body` is an OpenAI chat request, and `model` a key of `models`."""

    def __init__(self, work: Work, model: str, body: Json) -> None:
        self.reply: Json = None
        """The `chat.completion`, once the call has ended."""
        self._work = work
        self._model = model
        self._body = body
        self._heard: list[str] = []
        self._abandoned = False

    async def whole(self, on_text: OnText | None = None) -> Json:
        pack(self._body)
        returned, replayed = await self._work.calls.once(
            "model", self._model, self._body, lambda call: self._make(call, on_text)
        )
        if replayed:
            self._work.purse.spend(Cost.of(returned.call))
        self.reply = returned.result["reply"]
        if handoff := self._body.get("handoff"):
            self._work.cache = self.reply.get("handoff")
            if handoff["latent"]:
                raise Thought
        return self.reply

    async def pieces(self) -> AsyncGenerator[str]:
        """The answer's text as it is written. A recorded answer comes in one piece."""
        written: asyncio.Queue[str | None] = asyncio.Queue()

        def hear(text: str) -> None:
            self._heard.append(text)
            if self._abandoned:
                raise _Abandoned
            written.put_nowait(text)

        call = asyncio.create_task(self.whole(hear))
        call.add_done_callback(lambda _: written.put_nowait(None))
        try:
            while (text := await written.get()) is not None:
                yield text
        except GeneratorExit:  # The model is stopped, but what it has written is paid for.
            self._abandoned = True
            with contextlib.suppress(FolkmootError):
                await call
            raise
        finally:
            call.cancel()
        text = call.result()["choices"][0]["message"]["content"] or ""
        if rest := text[sum(map(len, self._heard)) :]:
            yield rest

    async def _make(self, call: Call, on_text: OnText | None) -> Json:
        first = await stand_in(self._model, self._work.calls)
        if "handoff" in self._body:  # No other model could read the cache.
            return await self._ask(first, call, on_text)
        *others, last = first, *self._work.models[first].fallback
        for name in others:
            try:
                return await self._ask(name, call, on_text)
            except FolkmootError as error:
                if error.code != Code.MODEL_FAILED or self._heard:
                    raise
                log.warning("falling back from the model %r: %s", name, error.message)
        return await self._ask(last, call, on_text)

    async def _ask(self, name: str, call: Call, on_text: OnText | None) -> Json:
        price = self._work.models[name].price
        redacted = await self._work.models.redactor(name).chat(self._body)
        asked = seeded(redacted, self._work.calls, call.occurrence)
        with reserved(self._work.purse, asked, price) as body:
            sent = await with_pass(body, name, self._work.models[name], self._work.calls)
            try:
                reply = await self._work.models.send(name, sent, on_text)
            except _Abandoned:
                choice = {"message": {"content": "".join(self._heard)}, "finish_reason": "length"}
                reply = read_chat({"model": name, "choices": [choice]}, body)
        if not self._heard:
            recover_tool_calls(reply, body)
        completion = Completion.of(reply)
        cost = cost_of(completion.input_tokens, completion.output_tokens, price)
        call.model, call.micros = completion.model, cost.micros
        call.input_tokens, call.output_tokens = completion.input_tokens, completion.output_tokens
        call.cached_tokens = cached_tokens(reply)
        self._work.purse.spend(cost)
        pack(reply)
        return {"prompt": body, "completion": asdict(completion), "reply": reply}
