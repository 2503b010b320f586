"""What an outside caller may do, whichever API it comes by."""

import asyncio
import contextlib
import os
from collections import defaultdict
from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass, replace

from folkmoot.flow.engine import Flow
from folkmoot.flow.fields import suggest
from folkmoot.host.arrivals import EVENT_TASK, Arrivals, Receipt, arrival_of
from folkmoot.host.caller import Caller, unknown_task
from folkmoot.host.directory import Directory
from folkmoot.host.feedback import give
from folkmoot.host.origin import origin_of
from folkmoot.host.steering import Steering
from folkmoot.host.task import STATES, Task
from folkmoot.project.folder import Project
from folkmoot.project.keys import load_keys
from folkmoot.project.tokens import APPROVE, JUDGE, PUBLISH, RUN, Bearer, Tokens
from folkmoot.protocols.conversation import CANCEL_JOB
from folkmoot.protocols.feedback import FEEDBACK, Feedback, Outcome
from folkmoot.telemetry import metrics
from folkmoot.wire import subjects
from folkmoot.wire.content import Json, encode, token
from folkmoot.wire.envelope import CALLER, Message
from folkmoot.wire.errors import Code, FolkmootError
from folkmoot.wire.event import Event

from .endings import next_ending
from .feedback import read_feedback
from .limits import Limits, Queue
from .routing import Router

MAX_ID = 192
"""Leaves room in a task's id for the longest caller's name."""
MAX_WAIT_SECONDS = 60
PAGE, MAX_PAGE = 50, 200
PATIENCE_SECONDS = 20

_MAX_PAGE_BYTES = 2 * 1024 * 1024
_LOOK_SECONDS = 0.05, 1.0
"""The shortest and the longest pause of a watch."""


@dataclass(frozen=True, slots=True)
class Page:
    tasks: Sequence[Task]
    next: str
    """Where the next page begins, or nothing after the last."""


@dataclass(frozen=True, slots=True)
class Change:
    cursor: str
    task: Task | None


class Gateway:
    def __init__(self, project: Project, caller: Caller, directory: Directory) -> None:
        self.project, self.caller, self.member = project, caller, caller.member
        settings, bus = project.config.services.gateway, caller.member.bus
        self._keys = load_keys(project, subjects.GATEWAY)
        self._tokens = Tokens(project)
        self._arrivals = Arrivals(bus)
        self.limits = Limits(settings.rate)
        self.queue = Queue(bus, settings.queue)
        self.router = Router(project.config, directory, caller, self._keys)

    def authenticate(self, authorization: str) -> Bearer:
        """Whose `Bearer TOKEN` this is. It counts as one request of theirs."""
        scheme, _, shown = authorization.partition(" ")
        shown = shown.strip() if scheme.lower() == "bearer" else ""
        bearer = self._tokens.bearer_of(shown, self.member.now())
        self.limits.charge(bearer.name)
        return bearer

    def flows(self, bearer: Bearer) -> dict[str, Flow]:
        """Those that both its token and their own `callers` let it run."""
        return {
            name: flow
            for name, flow in self.project.config.flows.items()
            if bearer.may(RUN, name) and (flow.callers is None or bearer.name in flow.callers)
        }

    async def publish(self, bearer: Bearer, event: Event, traceparent: str = "") -> Receipt:
        """Return once the event is stored, with all that is to come of it."""
        try:
            receipt = await self._admit(bearer, event, traceparent)
        except FolkmootError:
            metrics.events.add("refused")
            raise
        metrics.events.add("repeated" if receipt.repeat else "stored")
        return receipt

    async def _admit(self, bearer: Bearer, event: Event, traceparent: str) -> Receipt:
        _require_for(bearer, event)
        key, arrival = arrival_of(bearer.name, event, self._keys, self.member.now())
        arrival.traceparent = traceparent[:256]
        async with patiently():
            await self.queue.join()
            if event.type == FEEDBACK:
                await self._judged_by(bearer, read_feedback(event)[0])
                # Routing gives the feedback, which an event that is to be refused must not.
                if await self.member.bus.last(subjects.EVENTS, subjects.event(key)):
                    return await self._arrivals.store(key, arrival)
            await self.router.route(key, arrival, event)
            return await self._arrivals.store(key, arrival)

    async def publish_all(
        self, bearer: Bearer, events: Sequence[Event], traceparent: str = ""
    ) -> list[Receipt]:
        """An error names the first that was refused. Others may be stored, so resend them all."""
        for event in events:
            _require_for(bearer, event)
        self.limits.charge(bearer.name, max(len(events) - 1, 0))
        turns = defaultdict[tuple[str, str], asyncio.Lock](asyncio.Lock)

        async def in_turn(event: Event) -> Receipt:
            async with turns[event.source, event.id]:  # So that the later copy is the repeat.
                return await self.publish(bearer, event, traceparent)

        publishing = map(in_turn, events)
        receipts = []
        for n, outcome in enumerate(await asyncio.gather(*publishing, return_exceptions=True)):
            if isinstance(outcome, FolkmootError):
                raise FolkmootError(outcome.code, f"event {n}: {outcome.message}", outcome.remedy)
            if isinstance(outcome, BaseException):
                raise outcome
            receipts.append(outcome)
        return receipts

    async def submit(
        self,
        bearer: Bearer,
        flow: str,
        input: Json,
        *,
        id: str = "",
        subject: str = "",
        traceparent: str = "",
    ) -> Task:
        """Return once the task is stored. With no `id`, it is always a new task."""
        bearer.require(RUN, flow)
        if flow not in (flows := self.flows(bearer)):
            message = f"there is no flow {flow[:100]!r} for {bearer.name} to run"
            raise FolkmootError(Code.UNKNOWN_NAME, message, suggest(flow[:100], flows))
        task = f"{bearer.name}:{id or os.urandom(8).hex()}"
        if len(id) > MAX_ID or not id.isprintable() or EVENT_TASK.fullmatch(task):
            message = f"id is {MAX_ID} printable characters at most, and unlike an event's"
            raise FolkmootError(Code.INVALID_INPUT, message)
        origin = origin_of(bearer.name, traceparent)
        origin = origin.about(subject and self._keys.subject_label(subject))
        async with patiently():
            await self.queue.join()
            return _as_seen_by(bearer, await self.caller.submit(flow, input, task, origin))

    async def get(self, bearer: Bearer, task: str, wait: float = 0) -> Task:
        """The task once it ends, or as it stands after `wait` seconds."""
        async with patiently():
            opening = await self.caller.opening(task)
            if not _owns(bearer, opening):
                return await self._asking(bearer, opening)
            if not wait:
                return _as_seen_by(bearer, await self.caller.inspect(opening))
        wait = min(wait, MAX_WAIT_SECONDS)
        async with patiently(wait):
            return _as_seen_by(bearer, await self.caller.wait(opening, wait))

    async def find(self, bearer: Bearer, task: str) -> Task | None:
        """For an id from one of our own lists, which may point at nothing that is the caller's."""
        try:
            return await self.get(bearer, task)
        except FolkmootError as error:
            if error.code == Code.UNREACHABLE:
                raise
            return None

    async def list(
        self, bearer: Bearer, after: str = "", limit: int = PAGE, state: str = ""
    ) -> Page:
        """A page may be short, even empty, and still have a next."""
        if state and state not in STATES:
            message = f"state: there is none called {state[:40]!r}"
            raise FolkmootError(Code.MALFORMED, message, suggest(state[:40], STATES))
        tasks, size, looked_at = [], 0, 0
        async with patiently():
            async for position, opening in self.caller.openings_of(bearer.name, _position(after)):
                task = _as_seen_by(bearer, await self.caller.inspect(opening))
                if _owns(bearer, opening) and state in ("", task.state):
                    tasks.append(task)
                    size += len(encode([task.input, task.output]))
                looked_at += 1
                if len(tasks) >= limit or looked_at >= MAX_PAGE or size > _MAX_PAGE_BYTES:
                    return Page(tasks, str(position))
        return Page(tasks, "")

    def watch(self, bearer: Bearer, task: str = "", after: str = "") -> AsyncIterator[Change]:
        """One task's changes until it ends, or each of the caller's tasks as it ends."""
        return self._changes(bearer, task, after) if task else self._endings(bearer, after)

    async def cancel(self, bearer: Bearer, task: str) -> Task:
        bearer.require(RUN)
        async with patiently():
            if not _owns(bearer, opening := await self.caller.opening(task)):
                raise unknown_task(task)
            if (now := await self.caller.state_of(opening)).state != "cancelled":
                now = await Steering(self.caller, lambda _: self.member.signer).tell(
                    task, CANCEL_JOB
                )
            return _as_seen_by(bearer, now)

    async def approve(
        self, bearer: Bearer, task: str, yes: bool, step: str = "", note: str = ""
    ) -> Task:
        """Sign as the token's person, on whoever's task asks them."""
        bearer.require(APPROVE)
        person = bearer.person
        assert person, "a token that approves is a person's"
        async with patiently():
            opening = await self.caller.opening(task)
            await self._asking(bearer, opening)
            steering, said = Steering(self.caller, lambda _: person), {"yes": yes, "note": note}
            now = await steering.answer(task, "approval", step or None, person.name, said)
        return _as_seen_by(bearer, now, own=_owns(bearer, opening))

    async def feedback(self, bearer: Bearer, task: str, outcome: Outcome) -> Feedback:
        """On whoever's task, as the system that learns the truth is seldom the one that asked."""
        bearer.require(JUDGE)
        async with patiently():
            opening = await self._judged_by(bearer, task)
            return await give(self.caller, opening, outcome, bearer.name)

    async def _judged_by(self, bearer: Bearer, task: str) -> Message:
        """The opening of a task of one of the token's flows. Any other is unknown to it."""
        opening = await self.caller.opening(task)
        if not bearer.may(JUDGE, opening.envelope.skill):
            raise unknown_task(task)
        return opening

    async def _asking(self, bearer: Bearer, opening: Message) -> Task:
        """A task that asks the token's person for an approval. Any other is unknown to it."""
        task, own = opening.envelope.task, _owns(bearer, opening)
        if bearer.person:
            seen = _as_seen_by(bearer, await self.caller.inspect(opening, behind=True), own=own)
            if seen.waits:
                return seen
        if own:
            raise FolkmootError(Code.CONFLICT, f"the task {task!r} asks {bearer.name} for nothing")
        raise unknown_task(task)

    async def _changes(self, bearer: Bearer, id: str, after: str) -> AsyncIterator[Change]:
        wait, longest = 0.0, _LOOK_SECONDS[1]
        async with patiently():
            if not _owns(bearer, await self.caller.opening(id)):
                raise unknown_task(id)
        while True:
            task = await self.get(bearer, id, wait)
            self._tokens.confirm(bearer, self.member.now())
            cursor = str(int(token(task.state, *(each.step for each in task.waits))[:12], 16))
            if cursor != after:
                yield Change(after := cursor, task)
            if task.ended:
                return
            wait = min(2 * wait or _LOOK_SECONDS[0], longest)

    async def _endings(self, bearer: Bearer, after: str) -> AsyncIterator[Change]:
        bus, (pause, longest) = self.member.bus, _LOOK_SECONDS
        async with patiently():
            position = _position(after) if after else await bus.end_of(subjects.ENDINGS)
        yield Change(str(position), None)
        while True:
            self._tokens.confirm(bearer, self.member.now())
            if (found := await next_ending(bus, bearer.name, position)) is None:
                await bus.pause(pause := min(2 * pause, longest))
                continue
            (position, id), pause = found, _LOOK_SECONDS[0]
            if (task := await self.find(bearer, id)) and task.ended:
                yield Change(str(position), task)


def _require_for(bearer: Bearer, event: Event) -> None:
    if event.type == FEEDBACK:
        bearer.require(JUDGE)
    else:
        bearer.require(PUBLISH, event.type)


def _owns(bearer: Bearer, opening: Message) -> bool:
    return opening.envelope.labels.get(CALLER) == bearer.name


def _as_seen_by(bearer: Bearer, task: Task, *, own: bool = True) -> Task:
    """Who else is being waited for, and what a cancelled task had made, are the project's own."""
    person = bearer.person.name if bearer.person else None
    asked = (each for each in task.waits if each.kind == "approval" and person in each.who)
    waits = tuple(replace(each, who=()) for each in asked)
    if not own:
        return Task(task.id, task.name, task.state, None, waits=waits)
    error = task.error
    if error and task.state == "cancelled":
        error = FolkmootError(error.code, error.message)
    return replace(task, waits=waits, error=error)


def _position(cursor: str) -> int:
    if cursor and not (cursor.isascii() and cursor.isdecimal() and len(cursor) < 19):
        raise FolkmootError(Code.MALFORMED, "after: this is no cursor that the gateway gave")
    return int(cursor or 0)


@contextlib.asynccontextmanager
async def patiently(longer: float = 0) -> AsyncIterator[None]:
    """The bus rides out any outage, but an outside caller needs an answer."""
    try:
        async with asyncio.timeout(PATIENCE_SECONDS + longer):
            yield
    except TimeoutError:
        raise FolkmootError(
            Code.UNREACHABLE, "the stack does not answer", "Send the same request again later."
        ) from None
