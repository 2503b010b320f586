"""Whether each model's server answers, takes our key, and lists the model. No token is spent."""

import asyncio

import httpx2

from folkmoot.project.folder import Project
from folkmoot.sdk.models import Models
from folkmoot.wire.content import decode
from folkmoot.wire.errors import FolkmootError
from folkmoot.wire.subjects import OPERATOR

from .finding import Check, Finding

MODELS = Check("models")

_SECONDS = 10


async def check(project: Project) -> list[Finding]:
    return await asyncio.gather(*(_ask(project, key) for key in project.config.models))


async def _ask(project: Project, key: str) -> Finding:
    try:
        endpoint = Models(project, OPERATOR).endpoint(key)
    except FolkmootError as error:
        return MODELS.failure(f"{key}: {error.message}", error.remedy)
    server, url = f"{key}: {endpoint.base_url}", f"{endpoint.base_url}/models"
    login = {"Authorization": endpoint.authorization} if endpoint.authorization else {}
    try:
        async with (
            httpx2.AsyncClient(trust_env=not endpoint.is_loopback, timeout=None) as client,
            asyncio.timeout(_SECONDS),
        ):
            answer = await client.get(url, headers=login, params=endpoint.query)
    except (httpx2.RequestError, TimeoutError):
        return MODELS.failure(f"{server} does not answer", "Start it, or correct the model's url.")
    if answer.status_code in (401, 403):
        return MODELS.failure(f"{server} refuses the key", "Correct the model's api_key.")
    try:
        listed = [str(each["id"]) for each in decode(answer.content)["data"]]
    except (FolkmootError, KeyError, TypeError):
        message = f"{server} answers {answer.status_code}, and lists no models"
        return MODELS.warning(message, "See that the url is the root of an OpenAI-compatible API.")
    if not (endpoint.name in listed if endpoint.name else listed):
        has = endpoint.redact(", ".join(listed))[:200] or "none"
        return MODELS.failure(f"{server} lacks {endpoint.name or 'a model'}", f"It has {has}.")
    return MODELS.ok(f"{server} serves {endpoint.name or listed[0][:200]}")
