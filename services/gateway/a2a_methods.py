"""A2A's operations, each a call or two on the Gateway."""

import asyncio
import re
from collections.abc import AsyncIterator
from dataclasses import dataclass

from a2a.types import a2a_pb2 as pb
from a2a.utils import errors
from google.protobuf.json_format import MessageToDict

from folkmoot.flow.fields import suggest
from folkmoot.flow.schema import require
from folkmoot.host.task import Task
from folkmoot.project.tokens import RUN, Bearer
from folkmoot.wire import subjects
from folkmoot.wire.content import Json
from folkmoot.wire.envelope import CALLER
from folkmoot.wire.errors import Code, FolkmootError
from folkmoot.wire.parts import takes_files, value_of

from .a2a_tasks import context_of, id_for, shown, state_of, updates
from .gateway import MAX_PAGE, PAGE, Gateway, patiently

_MAX_PAGE = 100
_MAX_SEEN = 2000
_PAGE_TOKEN = re.compile(r"([0-9]{1,18})-([0-9]{1,9})-([0-9]{1,9})")
"""The position to go on before, how many tasks have been listed, and how many there are."""


@dataclass(frozen=True, slots=True)
class Methods:
    gateway: Gateway
    bearer: Bearer
    flow: str
    """The one that the URL names, if it names any."""
    traceparent: str
    params: Json
    """As they came, where numbers are still exact."""

    async def send(self, request: pb.SendMessageRequest) -> Json:
        task = await self._take(request)
        if not (request.configuration.return_immediately or task.waits):
            async for now in self._changes(task):
                if now.ended or now.waits:
                    return {"task": shown(now)}
        return {"task": shown(task)}

    async def send_and_stream(self, request: pb.SendMessageRequest) -> AsyncIterator[Json]:
        return self._stream(await self._take(request), until_asked=True)

    async def subscribe(self, request: pb.SubscribeToTaskRequest) -> AsyncIterator[Json]:
        if (task := await self.gateway.get(self.bearer, request.id)).ended:
            raise errors.UnsupportedOperationError("id: the task has ended; GetTask shows how")
        return self._stream(task, until_asked=False)

    async def get(self, request: pb.GetTaskRequest) -> Json:
        return shown(await self.gateway.get(self.bearer, request.id))

    async def cancel(self, request: pb.CancelTaskRequest) -> Json:
        try:
            task = await self.gateway.cancel(self.bearer, request.id)
        except FolkmootError as error:
            if error.code == Code.CONFLICT:
                raise errors.TaskNotCancelableError(error.message) from None
            raise
        return shown(task if task.ended else await self.gateway.get(self.bearer, task.id, wait=2))

    async def list(self, request: pb.ListTasksRequest) -> Json:
        """Newest first. A page may be short, even empty, and still have a next."""
        size = request.page_size if request.HasField("page_size") else PAGE
        if not 1 <= size <= _MAX_PAGE:
            raise errors.InvalidParamsError(f"pageSize: it must be from 1 to {_MAX_PAGE}")
        if request.HasField("status_timestamp_after"):
            raise errors.UnsupportedOperationError("statusTimestampAfter: it is not offered here")
        if self.params.get("status") not in (None, request.status, _state(request.status)):
            raise errors.InvalidParamsError("status: there is no such state")
        if not (place := _PAGE_TOKEN.fullmatch(request.page_token or "0-0-0")):
            raise errors.InvalidParamsError("pageToken: this is none that the gateway gave")

        # The first page reads on to count them all, and later ones are told its count.
        before, listed, total = map(int, place.groups())
        tasks: list[Json] = []
        counted, next = 0, 0
        async with patiently():
            async for position, id in self._matching(request, before):
                if id is None or len(tasks) == size:
                    next = next or position + 1
                    if id is None or before:
                        break
                    counted += 1
                elif task := await self.gateway.find(self.bearer, id):
                    tasks.append(shown(task, artifacts=request.include_artifacts))
        listed += len(tasks)
        total = max(total, listed + counted)
        token = f"{next}-{listed}-{total}" if next else ""
        return {"tasks": tasks, "nextPageToken": token, "pageSize": size, "totalSize": total}

    async def _matching(
        self, request: pb.ListTasksRequest, before: int
    ) -> AsyncIterator[tuple[int, str | None]]:
        """Each one's position and id. With no id, that is where one request's effort ran out."""
        seen, inspected = 0, 0
        async for position, id, flow in self._newest(before):
            if seen == _MAX_SEEN or inspected == MAX_PAGE:
                yield position, None
                return
            seen += 1
            if self.flow not in ("", flow) or request.context_id not in ("", context_of(id)):
                continue
            if request.status:
                inspected += 1
                task = await self.gateway.find(self.bearer, id)
                if not task or state_of(task) != _state(request.status):
                    continue
            yield position, id

    async def _take(self, request: pb.SendMessageRequest) -> Task:
        if request.configuration.HasField("task_push_notification_config"):
            raise errors.PushNotificationNotSupportedError
        message, parts = request.message, self._parts(request.message)
        if message.task_id:
            return await self._answer(message, parts)
        self.bearer.require(RUN)
        flows = self.gateway.flows(self.bearer)
        name = self.flow or MessageToDict(message.metadata).get("skill")
        if name is None and len(flows) == 1:
            (name,) = flows
        if not (isinstance(name, str) and name in flows):
            field = "the URL" if self.flow else "message.metadata.skill"
            remedy = suggest(str(name)[:100], flows)
            raise errors.InvalidParamsError(f"{field} names no flow for this token. {remedy}")
        schema = flows[name].input
        if not takes_files(schema) and any("raw" in each or "url" in each for each in parts):
            raise errors.ContentTypeNotSupportedError(f"message.parts: {name} takes no files")
        input = value_of(parts, schema)
        require(input, schema, Code.INVALID_INPUT, f"message.parts: the input of {name}")
        id = id_for(message.message_id, message.context_id, name, input)
        storing = self.gateway.submit(self.bearer, name, input, id=id, traceparent=self.traceparent)
        return await asyncio.shield(storing)  # A caller who hangs up must not leave half a task.

    async def _answer(self, message: pb.Message, parts: Json) -> Task:
        """A message to a task answers its approval. Without a yes or a no, the question stands."""
        task = await self.gateway.get(self.bearer, message.task_id)
        if message.context_id not in ("", context_of(task.id)):
            raise errors.InvalidParamsError("message.contextId: it is not that of the task")
        if not task.waits:
            why = "has ended" if task.ended else "asks this token for nothing"
            raise errors.UnsupportedOperationError(f"message.taskId: the task {why}")
        said = value_of(parts)
        if isinstance(said, str):
            said = {"yes": {"yes": True, "no": False}.get(said.strip(" \r\n.!").lower())}
        if not (isinstance(said, dict) and isinstance(said.get("yes"), bool)):
            return task
        step, note = str(said.get("step") or ""), str(said.get("note") or "")
        return await self.gateway.approve(self.bearer, task.id, said["yes"], step, note)

    def _parts(self, message: pb.Message) -> Json:
        parts = []
        for n, (part, given) in enumerate(
            zip(message.parts, self.params["message"]["parts"], strict=True)
        ):
            if not (content := part.WhichOneof("content")):
                raise errors.InvalidParamsError(f"message.parts[{n}]: it has no content")
            exact = {"data": given["data"]} if content == "data" else {}
            parts.append({**MessageToDict(part), **exact})
        return parts

    async def _stream(self, task: Task, *, until_asked: bool) -> AsyncIterator[Json]:
        yield {"task": shown(task)}
        if until_asked and task.waits:
            return
        async for now in self._changes(task):
            for update in updates(now):
                yield update
            if until_asked and now.waits:
                return

    async def _changes(self, task: Task) -> AsyncIterator[Task]:
        """Those that show in A2A's states."""
        if task.ended:
            return
        async for change in self.gateway.watch(self.bearer, task.id):
            if (now := change.task) and (state_of(now), now.waits) != (state_of(task), task.waits):
                yield (task := now)

    async def _newest(self, before: int) -> AsyncIterator[tuple[int, str, str]]:
        """Each task's position, id and flow. The bus reads only forwards, so go by stretches."""
        last = await self.gateway.member.bus.end_of(subjects.TASKS)
        end, stretch = min(before - 1, last) if before else last, PAGE
        while end > 0:
            start, found = max(end - stretch, 0), []
            async for position, opening in self.gateway.caller.openings_of(self.bearer.name, start):
                if position > end:
                    break
                if (said := opening.envelope).labels.get(CALLER) == self.bearer.name:
                    found.append((position, said.task, said.skill))
            for each in reversed(found):
                yield each
            end, stretch = start, stretch if len(found) >= PAGE else 2 * stretch


def _state(number: int) -> str:
    return pb.TaskState.Name(number) if number in pb.TaskState.values() else ""
