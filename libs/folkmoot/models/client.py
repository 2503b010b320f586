"""Asking a model, with the patience to ride out its server's restart."""

import asyncio
import math
import random
import time
from typing import Protocol

from folkmoot.wire.content import Json
from folkmoot.wire.errors import Code, FolkmootError

from .endpoint import Endpoint
from .faults import Fault
from .replies import merged
from .streaming import OnText, Streamed

_FIRST_PAUSE = 0.1
_LONGEST_PAUSE = 2.0
_LONGEST_QUOTE = 300


class Client(Protocol):
    async def send(self, body: Json, on_text: OnText | None = None) -> Json:
        """Answer an OpenAI chat request, which names no model, with a `chat.completion`.

        `on_text` is given the answer's text as it is written. A failure is a `FolkmootError` with
        the code `MODEL_FAILED`.
        """


class ModelClient:
    """One endpoint's client, for any number of concurrent calls.

    A call is retried for `patience` seconds from its first failure, and each attempt may take
    `timeout` seconds.
    """

    def __init__(self, endpoint: Endpoint, *, patience: float = 30, timeout: float = 600) -> None:
        # Importing openai takes a second, which a process that asks no model should not pay.
        from .connection import Connection

        self._endpoint = endpoint
        self._patience = patience
        self._connection = Connection(endpoint, timeout)
        self._model = endpoint.name

    async def send(self, body: Json, on_text: OnText | None = None) -> Json:
        chat = await self._patiently(body, on_text)
        # Some servers ignore `n`. With the same seed, they would also give the same answer again.
        while (missing := (body.get("n") or 1) - len(chat["choices"])) > 0:
            seed = {} if body.get("seed") is None else {"seed": body["seed"] + missing}
            chat = merged(chat, await self._patiently({**body, **seed, "n": missing}, None))
        return chat

    async def _patiently(self, body: Json, on_text: OnText | None) -> Json:
        deadline, pause, attempts = math.inf, _FIRST_PAUSE, 0
        while True:
            attempts += 1
            streamed = Streamed(on_text) if on_text else None
            try:
                self._model = model = self._model or await self._connection.first_model()
                return await self._connection.chat({**body, "model": model}, streamed)
            except Fault as fault:
                # A server may come back with another model.
                self._model = self._endpoint.name
                now = time.monotonic()
                deadline = min(deadline, now + self._patience)
                spoke = streamed and streamed.spoke  # What was passed on cannot be taken back.
                if spoke or fault.retry_after is None or now + fault.retry_after >= deadline:
                    raise self._explain(fault, attempts) from None
                # Jitter keeps the agents that share a server from all returning at once.
                wait = fault.retry_after + pause * random.uniform(0.5, 1)
            await asyncio.sleep(min(wait, deadline - now))
            pause = min(2 * pause, _LONGEST_PAUSE)

    async def aclose(self) -> None:
        """Close the connections to the server."""
        await self._connection.aclose()

    def _explain(self, fault: Fault, attempts: int) -> FolkmootError:
        message = f"The model server at {self._endpoint.base_url}"
        if self._endpoint.name:
            message += f", asked for {self._endpoint.name},"
        message += f" {fault.cause}"
        if fault.retry_after:
            message += f" and asked for a wait of {fault.retry_after:.0f} s"
        if attempts > 1:
            message += f" (tried {attempts} times)"
        # Redact before cutting, or half a key could survive.
        if said := " ".join(self._endpoint.redact(fault.said).split()):
            message += f": {said[:_LONGEST_QUOTE]}"
        return FolkmootError(Code.MODEL_FAILED, message, fault.remedy)
