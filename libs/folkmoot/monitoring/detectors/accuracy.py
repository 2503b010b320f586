"""Feedback shows that an agent is right less often than it was."""

from collections.abc import Iterator
from dataclasses import replace

from pydantic import Field

from folkmoot.mechanisms.level import Tolerance
from folkmoot.monitoring.detector import Finding
from folkmoot.monitoring.detectors._gauge import RATE_NOISE, Gauge
from folkmoot.monitoring.detectors._marking import Mark, Marking


class Accuracy(Marking, Gauge):
    """A question that all who answered got wrong is hard, and counts against none of them. If
    such questions become common, the finding is about the skill, and names no agent."""

    kinds = ("accuracy",)

    drop: float = Field(default=0.1, ge=0, lt=1)
    patience: int = Field(default=25, ge=5, le=1000)

    def marked(self, task: str, skill: str, marks: list[Mark]) -> Iterator[Finding]:
        if len({mark.agent for mark in marks}) > 1:
            best = replace(max(marks, key=lambda mark: mark.score), agent="")
            marks = [best, *marks] if best.score else [best]
        tolerance = Tolerance(self.drop, self.patience, RATE_NOISE)
        for mark in marks:
            track, miss = self.track(mark.agent, skill), 1 - mark.score
            if miss > track.usual:
                track.cite(task, *mark.messages)
            if rise := track.add(miss, tolerance):
                reason = (
                    f"{mark.agent or 'the best answer'} was right in {1 - rise.level:.0%} of its "
                    f"last {rise.samples} judged tasks of {skill}, and {1 - rise.usual:.0%} before"
                )
                yield self.finding(mark.agent, skill, rise, reason, "share right", lambda x: 1 - x)
