"""What the detectors of a worsening measure share."""

from collections.abc import Callable
from dataclasses import dataclass, field

from pydantic import Field

from folkmoot.mechanisms.level import BLOCK, Level, Rise
from folkmoot.monitoring.detector import Detector, Finding, Series
from folkmoot.monitoring.detectors._memory import kept, key, keys_of, note

RATE_NOISE = 0.1
"""Of the mean of five zeros and ones."""


@dataclass(slots=True)
class Track(Level):
    """One measure of one agent's skill, with the latest tasks in which it was worse than usual."""

    tasks: list[str] = field(default_factory=list)
    messages: list[str] = field(default_factory=list)

    def cite(self, task: str, *messages: str) -> None:
        note(self.tasks, task)
        for message in messages:
            note(self.messages, message)


class Gauge(Detector):
    tracks: dict[str, Track] = Field(default_factory=dict)

    def track(self, agent: str, skill: str) -> Track:
        return kept(self.tracks, key(agent, skill), Track)

    def finding(
        self,
        agent: str,
        skill: str,
        rise: Rise,
        reason: str,
        label: str,
        shown: Callable[[float], float] = float,
    ) -> Finding:
        """`shown` turns the measure into what people read, such as a logarithm into a time."""
        track, usual = self.track(agent, skill), shown(rise.usual)
        return Finding(
            kind=self.kinds[0],
            agent=agent,
            skill=skill,
            reason=reason,
            tasks=tuple(track.tasks),
            messages=tuple(track.messages),
            figures={"usual": usual, "now": shown(rise.level), "samples": rise.samples},
            series=Series(
                label=f"{label}, in groups of {BLOCK}",
                values=tuple(map(shown, track.recent)),
                usual=usual,
                change=max(0, len(track.recent) - rise.samples // BLOCK),
            ),
        )

    def forget(self, agent: str, skill: str, /) -> None:
        for each in keys_of(self.tracks, agent, skill):
            self.tracks[each].pardon()
