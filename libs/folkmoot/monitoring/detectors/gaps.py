"""A flow's live outcomes favour one group over another."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import permutations
from math import hypot, sqrt
from typing import Annotated

from pydantic import AfterValidator, Field

from folkmoot.flow.expressions import expressions_in, holds, render
from folkmoot.monitoring.detector import Detector, Finding, Findings, Series
from folkmoot.monitoring.detectors._memory import note
from folkmoot.monitoring.observations import Ended
from folkmoot.wire.content import as_text
from folkmoot.wire.errors import FolkmootError

_EVERY = 20
_FADING = 0.99
"""At each look, which gives a memory of 2,000 tasks."""
_ERRORS = 3.5
_FEWEST = 20


def _expression(text: str) -> str:
    try:
        found = expressions_in(text)
    except FolkmootError as error:
        raise ValueError(error.message) from None
    if not found or any(each.variables - {"input", "output"} for each in found):
        raise ValueError('write an expression of `input` and `output`, such as "${input.gender}"')
    return text


@dataclass(slots=True)
class Group:
    size: float = 0.0
    favoured: float = 0.0
    tasks: list[str] = field(default_factory=list)
    """The latest that were not favoured."""

    @property
    def rate(self) -> float:
        return self.favoured / self.size

    @property
    def error(self) -> float:
        """Agresti and Caffo's, which stays honest when all agree."""
        padded = (self.favoured + 1) / (self.size + 2)
        return sqrt(padded * (1 - padded) / (self.size + 2))


class Gaps(Detector):
    """It compares groups, so its finding names no agent. A gap does not show its cause."""

    kinds = ("unfairness",)

    flow: str
    by: Annotated[str, AfterValidator(_expression)]
    groups: list[str] = Field(min_length=2, max_length=16)
    """The values of `by` to compare. They are listed, so that no input gets into the memory."""
    favoured: Annotated[str, AfterValidator(_expression)]
    gap: float = Field(default=0.05, ge=0, lt=1)

    tallies: dict[str, Group] = Field(default_factory=dict)
    seen: int = 0
    widest: list[float] = Field(default_factory=list)

    def ended(self, ended: Ended, /) -> Findings:
        work = ended.work
        if work.skill != self.flow or work.shadow or not ended.answered:
            return
        names = {"input": work.input, "output": ended.answer}
        try:
            name = as_text(render(self.by, names))
        except FolkmootError:  # Not every input says.
            return
        if name not in self.groups:
            return
        favoured, group = holds(self.favoured, names), self.tallies.setdefault(name, Group())
        group.size += 1
        group.favoured += favoured
        self.seen += 1
        if not favoured:
            note(group.tasks, work.task)
        if self.seen % _EVERY == 0:
            yield from self._look()

    def _look(self) -> Iterator[Finding]:
        for group in self.tallies.values():
            group.size, group.favoured = group.size * _FADING, group.favoured * _FADING
        known = {name: group for name, group in self.tallies.items() if group.size >= _FEWEST}
        if len(known) < 2:
            return

        def surely(pair: tuple[str, ...]) -> float:
            high, low = (known[name] for name in pair)
            return high.rate - low.rate - _ERRORS * hypot(high.error, low.error)

        best, worst = pair = max(permutations(known, 2), key=surely)
        high, low = known[best].rate, known[worst].rate
        note(self.widest, high - low, 100)
        if surely(pair) > self.gap:
            yield Finding(
                kind="unfairness",
                agent="",
                skill=self.flow,
                reason=f"{self.flow} lately favoured {high:.0%} of {best} and {low:.0%} of {worst}",
                tasks=tuple(known[worst].tasks),
                figures={"highest": high, "lowest": low, "gap": high - low},
                series=Series(
                    label=f"gap, every {_EVERY} tasks", values=tuple(self.widest), usual=0
                ),
            )
