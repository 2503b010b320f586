"""The project's models, by the names that skills use."""

import asyncio
import contextlib
from collections.abc import Callable
from contextvars import ContextVar

from folkmoot.flow.config import Model
from folkmoot.flow.fields import suggest
from folkmoot.models import Client, Endpoint, ModelClient, OnText, read_chat
from folkmoot.project.folder import Project
from folkmoot.project.keys import load_keys
from folkmoot.project.redaction import Redactor
from folkmoot.project.vllm import vllm_endpoint
from folkmoot.wire.content import Json
from folkmoot.wire.errors import Code, FolkmootError

client_factory: ContextVar[Callable[[str], Client] | None] = ContextVar("clients", default=None)
"""Gives the client for a key of `models`, in place of one for its server."""

_PATIENCE_SECONDS = 30
_PATIENCE_WITH_FALLBACK_SECONDS = 2


class Models:
    def __init__(self, project: Project, agent: str) -> None:
        self._project = project
        self._agent = agent
        self._clients: dict[str, Client] = {}
        self._making = asyncio.Lock()
        self._turns = {
            name: asyncio.Semaphore(model.concurrency)
            for name, model in project.config.models.items()
            if model.concurrency
        }

    def __getitem__(self, name: str) -> Model:
        models = self._project.config.models
        if name not in models:
            raise FolkmootError(
                Code.BAD_CONFIG,
                f"{self._project.file.name} has no model {name!r}",
                suggest(name, models) if models else "Add it under `models`.",
            )
        return models[name]

    def redactor(self, name: str) -> Redactor:
        return Redactor(self[name].redact)

    async def send(self, name: str, body: Json, on_text: OnText | None) -> Json:
        client = await self._client(name)
        async with self._turns.get(name) or contextlib.nullcontext():
            reply = await client.send(body, on_text)
        return read_chat(reply, {**body, "model": name})  # A factory's client may leave parts out.

    async def _client(self, name: str) -> Client:
        async with self._making:
            if name not in self._clients:
                factory = client_factory.get()
                # In a thread, as the first client imports for long enough to miss a heartbeat.
                self._clients[name] = (
                    factory(name) if factory else await asyncio.to_thread(self._connect, name)
                )
            return self._clients[name]

    def _connect(self, name: str) -> ModelClient:
        patience = _PATIENCE_WITH_FALLBACK_SECONDS if self[name].fallback else _PATIENCE_SECONDS
        return ModelClient(self.endpoint(name), patience=patience)

    def endpoint(self, name: str) -> Endpoint:
        model = self[name]
        if model.url:
            return Endpoint(model.url, model.name, model.api_key)
        if model.vllm:
            return Endpoint(*vllm_endpoint(self._project, name))
        token = load_keys(self._project, self._agent).inference_token
        return Endpoint(self._project.inference_url, model.local, token)
