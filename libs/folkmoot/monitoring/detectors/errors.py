"""An agent fails more often than it did."""

from pydantic import Field

from folkmoot.mechanisms.level import Tolerance
from folkmoot.monitoring.detector import Findings
from folkmoot.monitoring.detectors._gauge import RATE_NOISE, Gauge
from folkmoot.monitoring.observations import Ended


class Errors(Gauge):
    kinds = ("errors",)

    rise: float = Field(default=0.05, ge=0, lt=1)
    patience: int = Field(default=40, ge=5, le=1000)

    def ended(self, ended: Ended, /) -> Findings:
        work = ended.work
        if not work.counts or ended.succeeded is None:
            return
        track = self.track(work.agent, work.skill)
        if not ended.succeeded:
            track.cite(work.task, ended.ending.id)
        if rise := track.add(not ended.succeeded, Tolerance(self.rise, self.patience, RATE_NOISE)):
            reason = (
                f"{work.agent} failed {rise.level:.0%} of its last {rise.samples} tasks of "
                f"{work.skill}, and {rise.usual:.0%} before"
            )
            yield self.finding(work.agent, work.skill, rise, reason, "share failed")
