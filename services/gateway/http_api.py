"""The HTTP API. Bodies are read by our own rules, which round no number and bound all nesting."""

from dataclasses import asdict
from importlib.metadata import version
from typing import Annotated, Literal, TypeVar
from urllib.parse import quote, unquote

from fastapi import FastAPI, Header, Path, Query, Request, Response
from pydantic import AfterValidator, BaseModel, ValidationError

from folkmoot.host.task import Task, as_json
from folkmoot.protocols.feedback import Outcome
from folkmoot.wire import event
from folkmoot.wire.content import Json, encode
from folkmoot.wire.errors import Code, FolkmootError

from . import openapi, problems
from .door import OPEN
from .gateway import MAX_ID, MAX_PAGE, PAGE, Change, Gateway
from .sse import event_stream

B = TypeVar("B", bound=BaseModel)

Wait = Annotated[
    float, Query(ge=0, allow_inf_nan=False, description="Seconds, 60 at most, to wait for its end.")
]
TaskId = Annotated[str, Path(description="With any / in it as %2F."), AfterValidator(unquote)]
_ID = f"^[ -~]{{0,{MAX_ID}}}$"
_CURSOR = "^[0-9]{0,18}$"
After = Annotated[str, Query(pattern=_CURSOR, description="The cursor that was given last.")]


def build_app(gateway: Gateway) -> FastAPI:
    app = FastAPI(
        title="Folkmoot gateway",
        version=version("folkmoot"),
        openapi_url=None,
        redirect_slashes=False,
        exception_handlers=problems.HANDLERS,
        generate_unique_id_function=lambda route: route.name,
    )

    @app.post(
        "/v1/events",
        status_code=202,
        response_model=openapi.Receipt | list[openapi.Receipt],
        openapi_extra=openapi.events_body(),
    )
    async def publish(request: Request) -> Response:
        """Store a CloudEvent, or a batch of them.

        Any other content type is binary mode: the body is the data, and each attribute is a header
        such as `ce-id`.
        """
        bearer, headers, body = (
            request["bearer"],
            dict(request.headers.items()),
            await request.body(),
        )
        trace = headers.get("traceparent", "")
        if event.media_type(headers.get("content-type", "")) == event.BATCH:
            receipts = await gateway.publish_all(bearer, event.from_batch(body), trace)
            return _json([asdict(each) for each in receipts], 202)
        return _json(await gateway.publish(bearer, event.from_message(headers, body), trace), 202)

    @app.post(
        "/v1/tasks",
        status_code=202,
        response_model=openapi.Task,
        openapi_extra=openapi.body(openapi.Submission),
    )
    async def submit(
        request: Request,
        idempotency_key: Annotated[str, Header(pattern=_ID, description="The task's id.")] = "",
        traceparent: Annotated[str, Header()] = "",
        wait: Wait = 0,
    ) -> Response:
        """Store a task. The same key with the same input is the same task."""
        bearer, asked = request["bearer"], await _read(request, openapi.Submission)
        task = await gateway.submit(
            bearer,
            asked.name,
            asked.input,
            id=idempotency_key.strip('"'),
            subject=asked.subject,
            traceparent=traceparent,
        )
        answer = _json(shown(await gateway.get(bearer, task.id, wait) if wait else task), 202)
        answer.headers["Location"] = f"/v1/tasks/{quote(task.id, safe=':')}"
        return answer

    @app.get("/v1/tasks", name="list", response_model=openapi.Page)
    async def list_tasks(
        request: Request,
        after: After = "",
        limit: Annotated[int, Query(ge=1, le=MAX_PAGE)] = PAGE,
        state: Annotated[openapi.State | Literal[""], Query(description="Only these.")] = "",
    ) -> Response:
        """The caller's tasks, oldest first."""
        page = await gateway.list(request["bearer"], after, limit, state)
        return _json({"tasks": list(map(shown, page.tasks)), "next": page.next or None})

    @app.get("/v1/tasks/{task}", response_model=openapi.Task)
    async def get(request: Request, task: TaskId, wait: Wait = 0) -> Response:
        return _json(shown(await gateway.get(request["bearer"], task, wait)))

    @app.post("/v1/tasks/{task}/cancel", response_model=openapi.Task)
    async def cancel(request: Request, task: TaskId) -> Response:
        return _json(shown(await gateway.cancel(request["bearer"], task)))

    @app.post(
        "/v1/tasks/{task}/approve",
        response_model=openapi.Task,
        openapi_extra=openapi.body(openapi.Answer),
    )
    async def approve(request: Request, task: TaskId) -> Response:
        """Answer as the person whom the token was made for."""
        said = await _read(request, openapi.Answer)
        now = await gateway.approve(request["bearer"], task, said.yes, said.step, said.note)
        return _json(shown(now))

    @app.post(
        "/v1/tasks/{task}/feedback",
        response_model=openapi.Revision,
        openapi_extra=openapi.outcome_body(),
    )
    async def feedback(request: Request, task: TaskId) -> Response:
        """Say how a task should have ended, by `expected`, `right` or `score`."""
        outcome = Outcome.read(event.read_json(await request.body(), "body"))
        given = await gateway.feedback(request["bearer"], task, outcome)
        # Not the score, by which a caller could guess at an output that it may not read.
        return _json({"task": given.task, "revision": given.revision, "repeat": given.repeat})

    @app.get(
        "/v1/watch",
        response_class=Response,
        responses={
            200: {
                "description": "Each event's data is a Task.",
                "content": {"text/event-stream": {}},
            },
            204: {"description": "The task has ended, and that was seen."},
        },
    )
    async def watch(
        request: Request,
        task: str = "",
        after: After = "",
        last_event_id: Annotated[str, Header(pattern=_CURSOR)] = "",
    ) -> Response:
        """One task's changes until it ends, or each of the caller's tasks as it ends."""
        changes = gateway.watch(request["bearer"], task, last_event_id or after)
        return await event_stream(changes, _as_event)

    @app.get("/healthz", response_model=openapi.Health)
    async def health() -> Response:
        return _json({"status": "ok"})

    @app.get("/openapi.json", include_in_schema=False)
    async def document() -> Response:
        return _json(openapi.document(app, OPEN))

    return app


def shown(task: Task) -> Json:
    fields = {**as_json(task), "name": task.name}
    if fields.pop("waits", None):
        fields["approvals"] = [{"step": each.step, "about": each.about} for each in task.waits]
    return fields


def _as_event(change: Change) -> bytes:
    data = b"data: %b\n" % encode(shown(change.task)) if change.task else b""
    return b"id: %b\n%b\n" % (change.cursor.encode(), data)


async def _read(request: Request, shape: type[B]) -> B:
    try:
        return shape.model_validate(event.read_json(await request.body(), "body"))
    except ValidationError as error:
        fault = error.errors()[0]
        what = (
            f"{fault['loc'][0]!s:.100}: {fault['msg']}" if fault["loc"] else "body: not an object"
        )
        raise FolkmootError(Code.MALFORMED, what) from None


def _json(value: Json, status: int = 200) -> Response:
    return Response(encode(value), status, media_type="application/json")
