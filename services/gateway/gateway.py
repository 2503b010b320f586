"""What an outside caller may do, whichever API it comes by."""

import asyncio
import contextlib
import os
from collections.abc import AsyncIterator
from dataclasses import replace

from folkmoot.flow.fields import suggest
from folkmoot.host.caller import Caller, unknown_task
from folkmoot.host.task import Task
from folkmoot.project.folder import Project
from folkmoot.project.tokens import bearer_of
from folkmoot.wire.content import Json
from folkmoot.wire.errors import Code, FolkmootError

from .events import Event
from .origin import origin_of
from .triggers import starts_for

MAX_ID = 192
"""Leaves room in a task's id for the longest caller's name."""
MAX_WAIT_SECONDS = 60
PATIENCE_SECONDS = 20


class Gateway:
    def __init__(self, project: Project, tasks: Caller) -> None:
        self._project = project
        self._config = project.config
        self._tasks = tasks

    def authenticate(self, authorization: str) -> str:
        """The name of the caller whose `Bearer TOKEN` this is."""
        scheme, _, token = authorization.partition(" ")
        return bearer_of(self._project, token.strip() if scheme.lower() == "bearer" else "")

    async def submit(self, caller: str, flow: str, input: Json, id: str, traceparent: str) -> Task:
        """Return once the task is stored. With an empty `id`, it is always a new task."""
        if flow not in self._config.flows:
            raise FolkmootError(
                Code.UNKNOWN_NAME, f"there is no flow {flow!r}", suggest(flow, self._config.flows)
            )
        if len(id) > MAX_ID or not id.isprintable():
            raise FolkmootError(Code.INVALID_INPUT, f"id is {MAX_ID} printable characters at most")
        task = f"{caller}:{id or os.urandom(8).hex()}"
        async with _within(PATIENCE_SECONDS):
            return await self._tasks.submit(flow, input, task, origin_of(caller, traceparent))

    async def publish(self, caller: str, event: Event, traceparent: str) -> list[Task]:
        """Start a task for each trigger that the event matches, and return once all are stored."""
        starts = starts_for(event, self._config)
        # The event's own trace is its producer's; the request's may be only a relay's.
        origin = origin_of(caller, str(event.attributes.get("traceparent", "")), traceparent)
        try:
            async with _within(PATIENCE_SECONDS):
                return [
                    await self._tasks.submit(start.flow, start.input, f"{caller}:{id}", origin)
                    for id, start in starts.items()
                ]
        except FolkmootError as error:
            if error.code != Code.CONFLICT:
                raise
            raise FolkmootError(
                Code.CONFLICT,
                f"the event {event.id!r} from {event.source!r} came before, with other data",
                "Give each event an id of its own.",
            ) from None

    async def get(self, caller: str, task: str, wait: float) -> Task:
        """The task once it ends, or as it stands after `wait` seconds."""
        async with _within(PATIENCE_SECONDS):
            opening = await self._tasks.opening(task)
            if opening.envelope.labels.get("caller") != caller:
                raise unknown_task(task)
            if not wait:
                return _for_outsiders(await self._tasks.inspect(opening))
        wait = min(wait, MAX_WAIT_SECONDS)
        async with _within(wait + PATIENCE_SECONDS):
            return _for_outsiders(await self._tasks.wait(opening, wait))


def _for_outsiders(task: Task) -> Task:
    """Who is being waited for, and what a cancelled task had made, are the project's business."""
    error = task.error
    if error and task.state == "cancelled":
        error = FolkmootError(error.code, error.message)
    return replace(task, waits=(), error=error)


@contextlib.asynccontextmanager
async def _within(seconds: float) -> AsyncIterator[None]:
    """The bus rides out any outage, but an outside caller needs an answer."""
    try:
        async with asyncio.timeout(seconds):
            yield
    except TimeoutError:
        raise FolkmootError(
            Code.UNREACHABLE, "the stack does not answer", "Send the same request again later."
        ) from None
