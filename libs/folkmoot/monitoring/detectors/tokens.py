"""An agent uses more tokens for a task than it did."""

from math import expm1, log, log1p

from pydantic import Field

from folkmoot.mechanisms.level import Tolerance
from folkmoot.monitoring.detector import Findings
from folkmoot.monitoring.detectors._gauge import Gauge
from folkmoot.monitoring.observations import Ended


class Tokens(Gauge):
    kinds = ("tokens",)

    factor: float = Field(default=1.5, ge=1, allow_inf_nan=False)
    patience: int = Field(default=50, ge=5, le=1000)

    def ended(self, ended: Ended, /) -> Findings:
        work = ended.work
        if not (work.counts and ended.answered and ended.tokens):
            return
        track, size = self.track(work.agent, work.skill), log1p(ended.tokens)
        tolerance = Tolerance(log(self.factor), self.patience, noise=0.15)
        if size > track.usual + tolerance.margin:
            track.cite(work.task, ended.ending.id)
        if rise := track.add(size, tolerance):
            reason = (
                f"{work.agent} typically used {expm1(rise.level):,.0f} tokens in its last "
                f"{rise.samples} tasks of {work.skill}, and {expm1(rise.usual):,.0f} before"
            )
            yield self.finding(work.agent, work.skill, rise, reason, "tokens", expm1)
