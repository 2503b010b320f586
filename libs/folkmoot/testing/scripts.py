"""Models that say what a test tells them to."""

import inspect
from collections import deque
from collections.abc import Mapping
from typing import Any

from pydantic_core import to_json

from folkmoot.flow.fields import suggest
from folkmoot.models import Client, Endpoint, OnText
from folkmoot.project.folder import Project
from folkmoot.testing.recording import Recording, Replayed
from folkmoot.wire.content import Json, digest, encode
from folkmoot.wire.errors import Code, FolkmootError


def stand_ins(project: Project, scripts: Mapping[str, Any]) -> dict[str, Client]:
    """A client for every model, scripted or not, so that none reaches its server unasked."""
    models = project.config.models
    for name in scripts.keys() - models.keys():
        message = f"{project.file.name} has no model {name!r}"
        raise FolkmootError(Code.BAD_CONFIG, message, suggest(name, models))

    clients: dict[str, Client] = {}
    for name, model in models.items():
        endpoint = Endpoint(model.url, model.name, model.api_key) if model.url else None
        if isinstance(script := scripts.get(name, []), Recording):
            clients[name] = Replayed(name, script, endpoint)
        else:
            clients[name] = _Scripted(name, script)
    return clients


class _Scripted:
    def __init__(self, name: str, script: Any) -> None:
        self._name = name
        self._script = script
        self._turns = deque(script) if isinstance(script, list) else None

    async def send(self, body: Json, on_text: OnText | None = None) -> Json:
        if handoff := body.get("handoff"):
            return await self._hand_over(body, handoff["latent"], on_text)
        messages = [_message(await self._next(body)) for _ in range(body.get("n") or 1)]
        if on_text and (text := messages[0].get("content")):
            on_text(text)
        choices = [
            {"message": each, "finish_reason": "tool_calls" if each.get("tool_calls") else "stop"}
            for each in messages
        ]
        return {"choices": choices}

    async def _hand_over(self, body: Json, latent: int, on_text: OnText | None) -> Json:
        """The handle stands for nothing. Latent steps write nothing, and use none of the script."""
        asked = {key: value for key, value in body.items() if key != "handoff"}
        reply = await self.send(asked, on_text) if not latent else {"choices": [{"message": {}}]}
        handle = f"scripted-{digest(encode([asked, reply])).hex()}"
        summary = list(digest(encode(reply)))  # Equal answers agree.
        return {**reply, "handoff": {"handle": handle, "summary": summary, "latent": latent}}

    async def _next(self, body: Json) -> Any:
        if self._turns is not None and not self._turns:
            lack = f"only {len(self._script)} in its script" if self._script else "no script"
            raise FolkmootError(
                Code.BAD_CONFIG,
                f"the model {self._name!r} was asked for an answer, and has {lack}",
                f"Give it in Sandbox(models={{{self._name!r}: ...}}).",
            )
        answer = self._script if self._turns is None else self._turns.popleft()
        if callable(answer):
            answer = answer(body)
        if inspect.isawaitable(answer):
            answer = await answer
        if isinstance(answer, Exception):
            raise answer
        return answer


def _message(answer: Any) -> Json:
    if isinstance(answer, dict) and (answer.get("role") == "assistant" or "tool_calls" in answer):
        return answer
    return {"content": answer if isinstance(answer, str) else to_json(answer).decode()}
