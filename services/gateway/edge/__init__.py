"""Events in by webhook, schedule, NATS and other brokers, and results out.

A part is imported only once something needs it, so that an idle gateway stays small.
"""

import asyncio
import contextlib
import importlib
from collections.abc import AsyncIterator

from fastapi import FastAPI, Request, Response

from folkmoot.project.brokers import missing_brokers
from folkmoot.project.outsiders import outsiders
from folkmoot.project.tokens import PUBLISH, Bearer
from folkmoot.wire.content import encode

from ..gateway import Gateway
from .cron import keep_schedule
from .hooks import add_hooks
from .intake import Intake

_LOOK_SECONDS = 0.5


@contextlib.asynccontextmanager
async def serve_edge(app: FastAPI, gateway: Gateway) -> AsyncIterator[None]:
    config = gateway.project.config
    for mistake in missing_brokers(gateway.project):
        raise mistake
    add_hooks(app, gateway)

    @app.get("/v1/asyncapi.json", include_in_schema=False)
    async def asyncapi(request: Request) -> Response:
        await _load("asyncapi")
        from .asyncapi import document

        return Response(encode(document(gateway, request["bearer"])), media_type="application/json")

    work = [
        _follow_outsiders(gateway),
        *(keep_schedule(gateway, each) for each in {t.schedule for t in config.triggers} if each),
        *(_follow_source(gateway, name) for name, each in config.sources.items() if each.broker),
    ]
    if config.destinations:
        from .outgoing import send_out

        work.append(send_out(gateway))
    async with asyncio.TaskGroup() as group:
        tasks = [group.create_task(each) for each in work]
        yield
        for task in tasks:
            task.cancel()


async def _follow_source(gateway: Gateway, name: str) -> None:
    await _load("sources")
    from .sources import follow, source_feed

    intake = Intake(gateway, Bearer(name, (PUBLISH,)))
    await follow(name, lambda: source_feed(intake, gateway.project.config.sources[name]))


async def _follow_outsiders(gateway: Gateway) -> None:
    """A credential may be made, or replaced by one with other scopes, at any time."""
    intakes: dict[str, Intake] = {}
    async with asyncio.TaskGroup() as group:
        while True:
            for name, outsider in outsiders(gateway.project).items():
                bearer = Bearer(name, tuple(outsider.scopes))
                if name not in intakes:
                    intakes[name] = Intake(gateway, bearer)
                    group.create_task(_follow_outsider(gateway, intakes[name]))
                intakes[name].bearer = bearer
            await asyncio.sleep(_LOOK_SECONDS)


async def _follow_outsider(gateway: Gateway, intake: Intake) -> None:
    await _load("from_nats")
    from .from_nats import NatsFeed
    from .sources import follow

    await follow(intake.bearer.name, lambda: NatsFeed(intake, gateway.project))


async def _load(part: str) -> None:
    """FastStream takes a second to import, in which requests must still be answered."""
    await asyncio.to_thread(importlib.import_module, f"{__name__}.{part}")
