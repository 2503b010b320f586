"""What the page reads and sends. These routes serve that page alone, and change with it."""

from dataclasses import asdict, replace
from typing import Annotated

import orjson
from fastapi import Depends, FastAPI, Query, Request, Response

from folkmoot.archive import overview
from folkmoot.archive.alerts import Alerts
from folkmoot.archive.search import search
from folkmoot.host.directory import fetch_roster
from folkmoot.project.keys import load_keys
from folkmoot.project.tokens import AUDIT
from folkmoot.protocols.roster import Roster
from folkmoot.wire.content import Json
from folkmoot.wire.subjects import GATEWAY

from .. import problems
from ..gateway import PAGE, Gateway, patiently
from . import inbox, studies
from .alerts import MOST_OF_A_KIND, standing_alerts
from .files import HEADERS
from .query import query_of
from .reader import Reader
from .standing import by_owner

MOST_QUESTIONS = 500

Text = Annotated[str, Query(max_length=1000)]
Count = Annotated[int, Query(ge=0, lt=2**40)]


def data_app(gateway: Gateway, reader: Reader) -> FastAPI:
    app = FastAPI(
        openapi_url=None,
        redirect_slashes=False,
        exception_handlers=problems.HANDLERS,
        dependencies=[Depends(_may_audit)],
    )
    project, member = gateway.project, gateway.member
    keys = load_keys(project, GATEWAY)

    @app.get("/session")
    async def session(request: Request) -> Response:
        bearer = request["bearer"]
        person = bearer.person and bearer.person.name
        return _json({"project": project.folder.name, "person": person, "expires": bearer.expires})

    @app.get("/tasks")
    async def tasks(
        q: Text = "", state: Text = "", within: Count = 0, after: Text = ""
    ) -> Response:
        since = member.now() - 1000 * within if within else None
        query = replace(query_of(q, keys), states=(state,) if state else (), since=since)
        page = await reader.look_up(search, query, PAGE, after)
        return _json({**asdict(page), "states": await reader.look_up(overview.states)})

    @app.get("/task")
    async def task(task: Text, known: Text = "") -> Response:
        return _json(await reader.study(studies.task, task, known))

    @app.get("/content")
    async def content(task: Text, id: Text) -> Response:
        return _json(await reader.study(studies.content, task, id))

    @app.get("/blame")
    async def blame(task: Text, against: Text = "") -> Response:
        return _json(await reader.study(studies.blame, task, against))

    @app.get("/owners")
    async def owners() -> Response:
        async with patiently():
            roster = await fetch_roster(member) or Roster()
        return _json(by_owner(roster, project.config, await reader.look_up(overview.owners)))

    raised = Alerts(most_cleared=MOST_OF_A_KIND)

    @app.get("/alerts")
    async def alerts() -> Response:
        refusals = await reader.look_up(overview.latest_refusals, MOST_OF_A_KIND)
        newest = [each.model_dump() for each in reversed(await reader.look_up(raised.of))]
        newest.sort(key=lambda each: each["state"] != "open")
        return _json([*await standing_alerts(gateway.caller), *newest, *refusals])

    @app.get("/questions")
    async def questions(task: Text = "") -> Response:
        found = await reader.look_up(overview.questions, MOST_QUESTIONS, task)
        asked = await inbox.open_questions(member, found)
        return _json({"questions": asked, "more": len(found) == MOST_QUESTIONS})

    @app.get("/counts")
    async def counts(seen: Count = 0) -> Response:
        """For the badges. A refused message counts until its position has been `seen`."""
        found = await reader.look_up(overview.questions, MOST_QUESTIONS)
        refusals = await reader.look_up(overview.latest_refusals, MOST_OF_A_KIND)
        asked = await inbox.open_questions(member, found)
        standing = await standing_alerts(gateway.caller)
        unseen = [each for each in refusals if each.position > seen]
        still_open = [each for each in await reader.look_up(raised.of) if each.state == "open"]
        return _json({"inbox": len(asked), "alerts": len([*standing, *still_open, *unseen])})

    @app.post("/answers")
    async def answer(request: Request, said: inbox.Answer) -> Response:
        await inbox.answer(gateway, request["bearer"], said)
        return _json(None)

    return app


async def _may_audit(request: Request) -> None:
    request["bearer"].require(AUDIT)


def _json(value: Json) -> Response:
    """Bytes are JSON already."""
    body = value if isinstance(value, bytes) else orjson.dumps(value)
    return Response(body, headers=HEADERS, media_type="application/json")
