"""Runs coroutines side by side in an order that their inputs alone decide.

This is what lets a protocol or a flow be written as straight-line `async` code, and still be a
Machine. Nothing here knows asyncio: a fiber only ever waits for mail, a time, or its children.
"""

import heapq
import itertools
import types
from collections import deque
from collections.abc import Callable, Coroutine, Generator, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from folkmoot.protocols.conversation import Conversation
from folkmoot.protocols.machine import Returned
from folkmoot.wire.content import Json
from folkmoot.wire.envelope import NEVER, Message
from folkmoot.wire.errors import Code, FolkmootError

Script: TypeAlias = Coroutine[None, None, Json]


@dataclass(eq=False, slots=True)
class Fiber:
    script: Script
    parent: "Fiber | None"
    causes: dict[bytes, None]
    """The messages that its next message will rely on, in order."""
    conversations: dict[str, Conversation] = field(default_factory=dict)
    """Those that it began, and that are still live."""
    mail: deque[Message | Returned] = field(default_factory=deque)
    children: "dict[Fiber, None]" = field(default_factory=dict)
    """Those that are still running, in order."""
    until: int = NEVER
    asleep_in: str = ""
    """The step, while it waits for nothing but the time."""
    finished: bool = False
    result: Json = None
    error: FolkmootError | None = None

    def descendants(self) -> Iterator["Fiber"]:
        """Itself, and all below it that are still running."""
        yield self
        for child in self.children:
            yield from child.descendants()


class Fibers:
    current: Fiber

    def __init__(self, on_finish: Callable[[Fiber], None]) -> None:
        self.now = 0
        self._on_finish = on_finish
        self._ready: deque[Fiber] = deque()
        self._alarms: list[tuple[int, int, Fiber]] = []
        self._order = itertools.count()
        self._held: list[Fiber] = []

    @property
    def alarm(self) -> int:
        while self._alarms:
            due, _, fiber = self._alarms[0]
            if fiber.until == due and not fiber.finished:
                return due
            heapq.heappop(self._alarms)
        return NEVER

    def start(self, script: Script, parent: Fiber | None = None) -> Fiber:
        fiber = Fiber(script, parent, dict(parent.causes) if parent else {})
        if parent:
            parent.children[fiber] = None
        self._ready.append(fiber)
        return fiber

    def deliver(self, fiber: Fiber, mail: Message | Returned) -> None:
        fiber.mail.append(mail)
        self._ready.append(fiber)

    def ring(self) -> None:
        """Wake the fibers whose time has come."""
        while self.alarm <= self.now:
            self._ready.append(heapq.heappop(self._alarms)[2])

    def run(self) -> None:
        """Run until every fiber waits."""
        while self._ready:
            fiber = self.current = self._ready.popleft()
            if fiber.finished:
                continue
            try:
                fiber.script.send(None)
            except StopIteration as stop:
                fiber.result = stop.value
                self._stop_children(fiber)
                self._finish(fiber)
            except FolkmootError as error:
                self.fail(fiber, error)
            except Exception as error:
                # A bug must end one job, the same way on every replay, and block no other.
                self.fail(fiber, FolkmootError(Code.INTERNAL, f"{type(error).__name__}: {error}"))

    def fail(self, fiber: Fiber, error: FolkmootError) -> None:
        """End a fiber and all below it, wherever they wait."""
        if fiber.finished:
            return
        self._stop_children(fiber)
        fiber.script.close()
        fiber.error = error
        self._finish(fiber)

    async def receive(self, until: int) -> Message | Returned | None:
        """The current fiber's next mail, or None once `until` has come."""
        fiber = self.current
        if until < NEVER:
            heapq.heappush(self._alarms, (until, next(self._order), fiber))
        fiber.until = until
        while not fiber.mail and self.now < until:
            await _pause()
        fiber.until = NEVER
        return fiber.mail.popleft() if fiber.mail else None

    async def gather(self, scripts: Sequence[Script]) -> list[Json]:
        """Run scripts side by side. The first to fail stops the others, and its error is raised."""
        fiber = self.current
        children = [self.start(script, fiber) for script in scripts]
        failed = None
        while fiber.children and not failed:
            await _pause()
            failed = next((child.error for child in children if child.error), None)
        self._stop_children(fiber)
        fiber.causes = {cause: None for child in children for cause in child.causes} or fiber.causes
        if failed:
            raise failed
        return [child.result for child in children]

    async def hold(self) -> None:
        """Wait for `release`. It may return sooner, so check the reason for waiting again."""
        self._held.append(self.current)
        await _pause()

    def release(self) -> None:
        self._ready += self._held
        self._held.clear()

    def _stop_children(self, fiber: Fiber) -> None:
        for child in list(fiber.children):
            self.fail(child, FolkmootError(Code.CANCELLED, "it was no longer needed"))
        self.current = fiber

    def _finish(self, fiber: Fiber) -> None:
        fiber.finished = True
        self.current = fiber
        self._on_finish(fiber)
        if parent := fiber.parent:
            del parent.children[fiber]
            if fiber.error or not parent.children:
                self._ready.append(parent)


@types.coroutine
def _pause() -> Generator[None, Any, None]:
    yield
