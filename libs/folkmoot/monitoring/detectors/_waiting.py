"""Which work has stopped, as against being slow, queued or waiting for other work."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass

from pydantic import Field

from folkmoot.monitoring.detector import Detector, Finding, Findings
from folkmoot.monitoring.detectors._memory import kept, key, put
from folkmoot.monitoring.observations import Called, Ended, Tick, Work
from folkmoot.wire.subjects import PLATFORM

_LOOKS = 12
"""In each span of `seconds`."""
_KNOWN = 20
"""Until a skill has answered so many times, it gets `factor` times as long."""
_FADING = 0.9995


@dataclass(slots=True)
class Pace:
    answers: int = 0
    longest: float = 0.0
    latest_order: int = 0
    """The position of the latest that it has answered."""


class Waiting(Detector):
    seconds: float = Field(default=60, gt=0, allow_inf_nan=False)
    factor: float = Field(default=10, ge=1, allow_inf_nan=False)
    """Times the longest that the skill has lately taken, if that is more than `seconds`."""

    paces: dict[str, Pace] = Field(default_factory=dict)
    answered: dict[str, int] = Field(default_factory=dict)
    """When each agent last ended any work, or was last not heard."""
    stirred: dict[str, int] = Field(default_factory=dict)
    """When an agent last got a result in a task, from a model, a tool or a delegate."""
    looked: int = 0

    @abstractmethod
    def stopped(self, works: list[Work], now: int) -> Iterator[Finding]: ...

    def ended(self, ended: Ended, /) -> Findings:
        work, now = ended.work, ended.ending.at
        if work.parent and work.asker not in PLATFORM:
            put(self.stirred, key(work.asker, work.task), now)
        if work.agent not in PLATFORM:
            self.stirred.pop(key(work.agent, work.task), None)
            put(self.answered, work.agent, now)
            if ended.answered:
                pace = kept(self.paces, key(work.agent, work.skill), Pace)
                pace.answers += 1
                pace.longest = max(pace.longest * _FADING, ended.latency)
                pace.latest_order = max(pace.latest_order, work.order.position)
        return ()

    def called(self, called: Called, /) -> Findings:
        put(self.stirred, key(called.agent, called.task), called.at)
        return ()

    def tick(self, tick: Tick, /) -> Findings:
        least = 1000 * self.seconds
        if tick.at - self.looked < least / _LOOKS:
            return ()
        self.looked = tick.at
        oldest = next(iter(tick.open.values()), None)
        if oldest is None or tick.at - oldest.order.at < least:
            return ()
        waiting = {work.parent.order.position for work in tick.open.values() if work.parent}
        works = [
            work
            for work in tick.open.values()
            if work.order.position not in waiting and self._has_stopped(work, tick)
        ]
        return self.stopped(works, tick.at)

    def _has_stopped(self, work: Work, tick: Tick) -> bool:
        if work.agent in PLATFORM or work.shadow:
            return False
        if work.agent not in tick.alive:  # Its clock starts anew when it is back.
            put(self.answered, work.agent, tick.at)
            return False
        pace = self.paces.get(key(work.agent, work.skill)) or Pace()
        least = 1000 * self.seconds * (1 if pace.answers >= _KNOWN else self.factor)
        since = max(work.order.at, self.stirred.get(key(work.agent, work.task), 0))
        if pace.latest_order < work.order.position:  # Nothing has passed it: it may be queued.
            since = max(since, self.answered.get(work.agent, 0))
        return tick.at - since > max(least, self.factor * pace.longest)
