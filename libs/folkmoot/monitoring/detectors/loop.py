"""Work that goes round without getting anywhere."""

from pydantic import Field

from folkmoot.monitoring.detector import Detector, Findings
from folkmoot.monitoring.detectors._chain import chain, is_task, trouble
from folkmoot.monitoring.detectors._memory import kept, put
from folkmoot.monitoring.observations import Ended, Work
from folkmoot.wire.content import digest
from folkmoot.wire.subjects import PLATFORM

_MOST_TASKS, _MOST_QUESTIONS = 512, 16
_PAUSE_MS = 1000
"""Asking again after a wait as long as this is polling."""


class Loop(Detector):
    """Either a question comes back, unchanged, to an agent that is still working on it, or an
    agent asks it again and again and always gets the same answer. A flow's own repeats are bounded,
    and may be a batch of equal items."""

    kinds = ("loop",)

    returns: int = Field(default=2, ge=1)
    repeats: int = Field(default=10, ge=2)

    tasks: dict[str, dict[str, tuple[int, int, int]]] = Field(default_factory=dict)
    """For each exchange, how many times in a row it was made, and its last position and time."""

    def began(self, work: Work, /) -> Findings:
        alike = [
            each for each in chain(work) if (each.agent, each.skill) == (work.agent, work.skill)
        ]
        if len(alike) <= self.returns:
            return
        same = [each for each in alike if each.order.signed.content == work.order.signed.content]
        if len(same) > self.returns:
            reason = f"{work.agent} was asked for {work.skill} {len(same)} times within itself"
            yield trouble("loop", work, f"{reason}, always with the same input", same)

    def ended(self, ended: Ended, /) -> Findings:
        work = ended.work
        if is_task(work):
            self.tasks.pop(work.task, None)
        elif work.parent and ended.answered and not (work.agent in PLATFORM or work.counts):
            exchanges = kept(self.tasks, work.task, dict, _MOST_TASKS)
            said = work.order.signed.content, b" ", ended.ending.signed.content
            exchange = digest(f"{work.agent} {work.skill} ".encode(), *said)[:8].hex()
            times, position, at = exchanges.pop(exchange, (0, 0, 0))
            in_a_row = position < work.order.position and work.order.at - at < _PAUSE_MS
            times = times + 1 if in_a_row else 1
            latest = (times, ended.ending.position, ended.ending.at)
            put(exchanges, exchange, latest, _MOST_QUESTIONS)
            if times % self.repeats == 0:
                reason = f"{work.asker} asked {work.agent} for {work.skill} {times} times in a row"
                yield trouble(
                    "loop", work.parent, f"{reason}, with one input and one answer", [work]
                )
