"""The project's models, by the names that skills use."""

import asyncio

from folkmoot.flow.fields import suggest
from folkmoot.models import Endpoint, ModelClient
from folkmoot.project.folder import Project
from folkmoot.project.keys import load_keys
from folkmoot.wire.errors import Code, FolkmootError


class Models:
    def __init__(self, project: Project, agent: str) -> None:
        self._project = project
        self._agent = agent
        self._clients: dict[str, ModelClient] = {}
        self._making = asyncio.Lock()

    async def client(self, name: str) -> ModelClient:
        async with self._making:
            if name not in self._clients:
                # In a thread, as the first client imports for long enough to miss a heartbeat.
                self._clients[name] = await asyncio.to_thread(ModelClient, self._endpoint(name))
            return self._clients[name]

    def _endpoint(self, name: str) -> Endpoint:
        models = self._project.config.models
        if name not in models:
            raise FolkmootError(
                Code.BAD_CONFIG,
                f"{self._project.file.name} has no model {name!r}",
                suggest(name, models) if models else "Add it under `models`.",
            )
        model = models[name]
        if model.url:
            return Endpoint(model.url, model.name, model.api_key)
        token = load_keys(self._project, self._agent).inference_token
        return Endpoint(self._project.inference_url, model.local, token)
