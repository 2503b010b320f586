"""An agent takes longer than it did, and not because it has more to do."""

from dataclasses import dataclass
from math import expm1, log, log1p

from pydantic import Field

from folkmoot.mechanisms.level import BLOCK, MEMORY, Tolerance
from folkmoot.monitoring.detector import Findings
from folkmoot.monitoring.detectors._gauge import Gauge
from folkmoot.monitoring.detectors._memory import kept, key
from folkmoot.monitoring.observations import Ended

_LATELY = 30
_SLOW_MS = 1000


@dataclass(slots=True)
class Effort:
    """The time for which the agent is busy, for each answer. A queue adds nothing to it."""

    usual: float = 0.0
    lately: float = 0.0
    answers: int = 0
    last_at: int = 0

    def add(self, ended: Ended, *, learn: bool) -> None:
        busy = min(ended.latency, ended.ending.at - self.last_at)
        self.last_at, self.answers = ended.ending.at, self.answers + 1
        self.lately += (busy - self.lately) / min(self.answers, _LATELY)
        if learn:
            self.usual += (busy - self.usual) / min(self.answers, MEMORY * BLOCK)


class Latency(Gauge):
    kinds = ("latency",)

    factor: float = Field(default=2, ge=1, allow_inf_nan=False)
    seconds: float = Field(default=0.1, ge=0, allow_inf_nan=False)
    """The least rise that matters, as a busy machine alone slows a quick skill many times."""
    patience: int = Field(default=50, ge=5, le=1000)

    efforts: dict[str, Effort] = Field(default_factory=dict)

    def ended(self, ended: Ended, /) -> Findings:
        work = ended.work
        if not (work.counts and ended.answered) or ended.ending.envelope.spent.waited:
            return
        track = self.track(work.agent, work.skill)
        effort = kept(self.efforts, key(work.agent, work.skill), Effort)
        tolerance = Tolerance(log(self.factor), self.patience, noise=0.15)
        size = log1p(max(ended.latency, 0))
        if size > track.usual + tolerance.margin:
            track.cite(work.task, ended.ending.id)
        calm = not track.recent or track.recent[-1] < track.usual + tolerance.margin
        effort.add(ended, learn=calm)
        if rise := track.add(size, tolerance):
            usual, now = expm1(rise.usual), expm1(rise.level)
            if now - usual >= 1000 * self.seconds and not self._is_queueing(effort, usual):
                reason = (
                    f"{work.agent} typically took {now:,.0f} ms over its last {rise.samples} "
                    f"tasks of {work.skill}, and {usual:,.0f} ms before"
                )
                yield self.finding(work.agent, work.skill, rise, reason, "milliseconds", expm1)

    def _is_queueing(self, effort: Effort, usual: float) -> bool:
        """An agent whose tasks always overlapped is never idle, so its effort cannot rise. If its
        skill is slow, as a model's is, only more work excuses it."""
        if usual > max(_SLOW_MS, 2 * effort.usual):
            return effort.lately < 0.8 * effort.usual
        return effort.lately < max(
            self.factor**0.5 * effort.usual, effort.usual + 100 * self.seconds
        )
