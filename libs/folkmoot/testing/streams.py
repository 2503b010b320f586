"""JetStream's streams and pull consumers, in memory."""

import bisect
import functools
import heapq
import time
from collections import Counter, deque
from collections.abc import Iterator
from dataclasses import dataclass

from folkmoot.bus.connection import Stored
from folkmoot.wire.content import Json

_RETRY_MS = range(1000, 60_000)
"""A delivery that is put back this long, again and again, is neither busy nor a timer."""


@functools.lru_cache(maxsize=4096)
def matches(pattern: str, subject: str) -> bool:
    if "*" not in pattern:
        return pattern == subject
    wanted, given = pattern.split("."), subject.split(".")
    return len(wanted) == len(given) and all(
        w in ("*", g) for w, g in zip(wanted, given, strict=True)
    )


class Stream:
    def __init__(self, name: str, captured: list[str]) -> None:
        self.name = name
        self.captured = captured
        self.messages: dict[int, Stored] = {}
        self.end = 0
        self.unique: dict[str, int] = {}
        """The position of each message that came with an id."""
        self.consumers: dict[str, Consumer] = {}
        self._last: dict[str, Stored] = {}

    def append(self, subject: str, data: bytes, at: int) -> int:
        self.end += 1
        stored = self.messages[self.end] = self._last[subject] = Stored(self.end, subject, data, at)
        for consumer in self.consumers.values():
            consumer.offer(stored)
        return stored.position

    def last(self, subject: str) -> Stored | None:
        return self._last.get(subject)

    def since(self, position: int) -> Iterator[Stored]:
        return filter(None, map(self.messages.get, range(position, self.end + 1)))

    def next(self, pattern: str, position: int) -> Stored | None:
        return next((m for m in self.since(position) if matches(pattern, m.subject)), None)

    def remove(self, position: int) -> None:
        if (removed := self.messages.pop(position, None)) is None:
            return
        if self._last[removed.subject] is removed:
            del self._last[removed.subject]
            self._last |= {m.subject: m for m in self.since(1) if m.subject == removed.subject}
        for consumer in self.consumers.values():
            consumer.withdraw(position)

    def purge(self, before: int) -> None:
        for position in [each for each in self.messages if each < before]:
            self.remove(position)

    def durables(self) -> Iterator[Json]:
        for name, each in self.consumers.items():
            if each.acknowledged:
                unsettled = [*each.ready, *each.holders, *(at for _, at in each.delayed)]
                floor = {"stream_seq": min(unsettled, default=self.end + 1) - 1}
                yield {"name": name, "config": {"durable_name": name}, "ack_floor": floor}

    def state(self) -> dict[str, int]:
        return {"last_seq": self.end, "messages": len(self.messages)}


@dataclass(slots=True)
class Request:
    """A puller's room for messages, until its lease ends."""

    inbox: str
    room: int
    lapses_at: float


class Consumer:
    """A delivery comes again if it is put back, or its holder dies; never for taking long."""

    def __init__(self, pattern: str | None, *, acknowledged: bool) -> None:
        self.acknowledged = acknowledged
        self.requests: deque[Request] = deque()
        self.ready: deque[int] = deque()
        self.holders: dict[int, str] = {}
        """The inbox that each unacknowledged position went to."""
        self.delayed: list[tuple[int, int]] = []
        """A heap of what was put back: when it is due, and its position."""
        self.deliveries: Counter[int] = Counter()
        self.most_retries = 0
        self._retries: Counter[int] = Counter()
        self._pattern = pattern
        self._sent = 0

    def offer(self, stored: Stored) -> None:
        if self._pattern is None or matches(self._pattern, stored.subject):
            self.ready.append(stored.position)

    def withdraw(self, position: int) -> None:
        self.holders.pop(position, None)
        self.ready = deque(each for each in self.ready if each != position)
        self.delayed = sorted(each for each in self.delayed if each[1] != position)

    def put_back(self, position: int, now: int, delay: int) -> None:
        if self.holders.pop(position, None):
            heapq.heappush(self.delayed, (now + delay, position))
        if delay in _RETRY_MS:
            self._retries[position] += 1
            self.most_retries = max(self.most_retries, self._retries[position])

    def forget(self, inbox: str) -> None:
        """Its puller is gone."""
        self.requests = deque(each for each in self.requests if each.inbox != inbox)
        for position in [p for p, holder in self.holders.items() if holder == inbox]:
            del self.holders[position]
            bisect.insort(self.ready, position)

    def hand_out(self, now: int) -> Iterator[tuple[str, int, int]]:
        """What can go to pullers now: the inbox, the position, and the delivery's own number."""
        while self.delayed and self.delayed[0][0] <= now:
            self.ready.append(heapq.heappop(self.delayed)[1])
        while self.requests:
            request = self.requests[0]
            if not request.room or request.lapses_at < time.monotonic():
                self.requests.popleft()
                continue
            if not self.ready:
                return
            position = self.ready.popleft()
            request.room -= 1
            self._sent += 1
            self.deliveries[position] += 1
            if self.acknowledged:
                self.holders[position] = request.inbox
            yield request.inbox, position, self._sent
